# SPDX-License-Identifier: GPL-2.0
# The file "tests" lists this folder's tests. The lab also builds fenced.c against each release.
programs := rio-fenced
uses := librio librio-server
