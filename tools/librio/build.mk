# SPDX-License-Identifier: GPL-2.0
libraries := librio
librio-version := 0.1.0
uses := librio-common
