# SPDX-License-Identifier: GPL-2.0
"""Sphinx settings for "make htmldocs" and "make mandocs"."""

import os
import sys

project = "rio"
author = "The rio contributors"
highlight_language = "none"
html_show_copyright = False
html_theme_options = {"page_width": "72em"}

man_pages: list[tuple[str, str, str, list[str], int]] = [
    ("riofs", "riofs", "mount a folder that riofsd exports", [], 8),
    ("riofsd", "riofsd", "export folders over RDMA and TCP", [], 8),
    ("exports", "riofsd-exports", "the file of exports for riofsd", [], 5),
    ("riofsd-fence-ceph", "riofsd-fence-ceph", "cut a gateway off from CephFS", [], 8),
    ("rioctl", "rioctl", "test, inspect and administer rio", [], 8),
]

if kernel_source := os.environ.get("KERNEL_SOURCE"):
    sys.path.append(f"{kernel_source}/Documentation/sphinx")
    extensions = ["kerneldoc"]
    kerneldoc_bin = f"{kernel_source}/scripts/kernel-doc"
    kerneldoc_srctree = os.path.abspath("..")
    os.environ["srctree"] = kerneldoc_srctree
else:
    # The API pages need the kernel's own extension. The man pages do not.
    include_patterns = [f"{page[0]}.rst" for page in man_pages]
    root_doc = "riofs"
    suppress_warnings = ["ref", "toc"]
    rst_prolog = ":orphan:"
