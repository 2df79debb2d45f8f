schema: 1
description: Rocky Linux 10 on Google Compute Engine
extends: el10
applies_to: {ID: [rocky]}
detect: {packages: [google-compute-engine, google-guest-agent]}
