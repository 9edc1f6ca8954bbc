# SPDX-License-Identifier: GPL-2.0
programs := rioctl
uses := librio librio-common
pkgs := jansson libtracefs libtraceevent
