schema: 1
description: Raises the kernel's limits that busy nodes outgrow
sysctls:
  fs.inotify.max_user_instances: {value: 8192, reason: &inotify "else pods and 'kubectl logs -f' fail with 'too many open files'"}
  fs.inotify.max_user_watches: {value: 1048576, reason: *inotify}
  fs.aio-max-nr: {value: 1048576, reason: "else the databases on one node use up its asynchronous I/O"}
  vm.max_map_count: {value: 1048576, reason: "a pod cannot raise it, and Elasticsearch and its like refuse to start with less"}
  net.ipv4.neigh.default.gc_thresh2: {value: 8192, reason: &neighbours "else a large cluster sees 'neighbor table overflow'"}
  net.ipv4.neigh.default.gc_thresh3: {value: 16384, reason: *neighbours}
