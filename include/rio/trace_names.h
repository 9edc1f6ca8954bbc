/* SPDX-License-Identifier: GPL-2.0 */
/* Printing an enum by name in a tracepoint, from a list of X(PREFIX_, NAME). */
#ifndef _RIO_TRACE_NAMES_H
#define _RIO_TRACE_NAMES_H

#define RIO_TRACE_ENUM(prefix, name)	TRACE_DEFINE_ENUM(prefix##name);
#define RIO_TRACE_SYMBOL(prefix, name)	{ prefix##name, #name },

#define rio_trace_name(value, list) __print_symbolic(value, list(RIO_TRACE_SYMBOL) { -1, "?" })

#endif /* _RIO_TRACE_NAMES_H */
