# From a vendor's disk to an AMI: qemu builder, imagebake, import.
#   packer init . && packer build -var-file=site.pkrvars.hcl .

packer {
  required_plugins {
    qemu = {
      source  = "github.com/hashicorp/qemu"
      version = "~> 1"
    }
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1"
    }
  }
}

variable "source_image" {
  type        = string
  description = "Path or URL of a cloud image that runs cloud-init"
}

variable "source_checksum" {
  type        = string
  description = "sha256:..., or file:URL of the vendor's checksum list"
}

variable "ssh_key" {
  type        = string
  description = "A private key for this build only, with its .pub beside it"
}

variable "bucket" {
  type        = string
  description = "Holds the disk during the import"
}

variable "region" {
  type = string
}

variable "imagebake_options" {
  type    = string
  default = "--with aws --boot-test"
}

locals {
  baked = "baked/node.vmdk"
}

source "qemu" "node" {
  iso_url              = var.source_image
  iso_checksum         = var.source_checksum
  disk_image           = true
  disk_size            = "20G"
  format               = "qcow2"
  output_directory     = "built"
  headless             = true
  cpu_model            = "max" # EL10 needs x86-64-v3
  memory               = 2048
  efi_boot             = true
  efi_firmware_code    = "/usr/share/OVMF/OVMF_CODE_4M.fd"
  efi_firmware_vars    = "/usr/share/OVMF/OVMF_VARS_4M.fd"
  ssh_username         = "packer"
  ssh_private_key_file = var.ssh_key
  shutdown_command     = "sudo sh -c 'userdel --force --remove packer; rm /etc/sudoers.d/90-cloud-init-users; poweroff'"
  cd_label             = "cidata"
  cd_content = {
    "meta-data" = ""
    "user-data" = "#cloud-config\n${yamlencode({
      users = [{ name = "packer", sudo = "ALL=(ALL) NOPASSWD:ALL", ssh_authorized_keys = [file("${var.ssh_key}.pub")] }]
    })}"
  }
}

build {
  sources = ["source.qemu.node"]

  # Upgrade the kernel here, if at all: imagebake proves the kernels that it finds.
  provisioner "shell" {
    inline = ["sudo cloud-init status --wait || test $? = 2"]
  }

  # One block is one chain. In a block of its own, the import would go ahead with the unbaked disk.
  post-processors {
    # Tells imagebake where the disk is, and keeps Packer from deleting it if the bake fails.
    post-processor "manifest" {
      output = "built-manifest.json"
    }
    post-processor "shell-local" {
      script = "${path.root}/../bake.sh"
      env = {
        IMAGEBAKE_MANIFEST = "built-manifest.json"
        IMAGEBAKE_OUTPUT   = local.baked
        IMAGEBAKE_OPTIONS  = "--profile ${path.root}/../node.yaml ${var.imagebake_options}"
      }
    }
    post-processor "artifice" {
      files = [local.baked]
    }
    post-processor "amazon-import" {
      region              = var.region
      s3_bucket_name      = var.bucket
      format              = "vmdk"
      boot_mode           = "uefi"
      platform            = "linux"
      keep_input_artifact = true
    }
  }
}
