/* SPDX-License-Identifier: GPL-2.0 */
/* Messages from the server after the handshake. */
#ifndef _RIO_RPC_CLIENT_RECEIVE_H
#define _RIO_RPC_CLIENT_RECEIVE_H

#include "lane.h"

const char *rio_lane_receive(struct rio_rpc_lane *lane, const struct rio_frame_info *f, u64 ended);

#endif /* _RIO_RPC_CLIENT_RECEIVE_H */
