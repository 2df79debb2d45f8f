"""The manual's console blocks show what the program prints. IMAGEBAKE_UPDATE_DOCS=1 rewrites them."""

import os
import re

from .host import CHECKOUT, run

BLOCK = re.compile(r"```console\n\$ (.*?)\n(.*?)```", re.S)
# What follows the archives that the stand-ins are built from. Every other figure must be as the manual has it.
MOVING = {
    "DIGEST": r"sha256:[0-9a-f]+",
    "VERSION": r"(?<![\d.])\d+\.\d+\.\d+(?!\.?\d)",
    "SIZE": r"\d[\d.]* [KMG]iB",
    "~ N paths": r"~ \d+ paths",
    " ": r" +",  # the width of a column follows the rest
}


def steady(text):
    for name, pattern in MOVING.items():
        text = re.sub(pattern, name, text)
    return text


def follow(page, imagebake, env=None):
    """Runs the page's commands in turn. Returns the page as it is written, and with today's output."""
    user = imagebake.as_user({"PATH": f"{imagebake.program.parent}:/usr/bin:/bin"} | (env or {}))

    def with_todays_output(block):
        return f"```console\n$ {block[1]}\n{run('sh', '-c', block[1], timeout=1800, **user).stdout}```"

    written = (CHECKOUT / page).read_text()
    today, count = BLOCK.subn(with_todays_output, written)
    assert count > 0
    if os.environ.get("IMAGEBAKE_UPDATE_DOCS"):
        (CHECKOUT / page).write_text(today)
        written = today
    return written, today
