"""The README shows real output. test_join.py follows the walk-through to its end."""

from harness.host import standin
from harness.manual import follow, steady


def test_the_readme_shows_real_output(imagebake, here):
    (here / "rhel10.raw").symlink_to(standin("rhel10-ami"))
    written, today = follow("README.md", imagebake)
    assert steady(today) == steady(written)


def test_only_figures_that_follow_the_archives_may_differ():
    written = "kubelet-1.34.3-1.x86_64  54.2 MiB  39 modules from 10.0.0.0/16"
    assert steady(written) == steady("kubelet-1.34.10-1.x86_64 998 KiB 39 modules from 10.0.0.0/16")
    for figure, other in (("39", "0"), ("10.0.0.0", "10.9.0.0"), ("/16", "/8"), ("x86_64", "x86_32")):
        assert steady(written) != steady(written.replace(figure, other))
