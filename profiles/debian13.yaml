schema: 1
description: Debian 13
extends: base
applies_to: {ID: [debian], VERSION_ID: ["13"]}
detect: {packages: []}
