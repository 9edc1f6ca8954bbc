// SPDX-License-Identifier: GPL-2.0
/* The doctor's check of a riofsd on this host. */
#include <errno.h>
#include <unistd.h>

#include "admin.h"
#include "doctor.h"

#define PATIENCE_S	5

static void report_running(const json_t *status)
{
	report(GOOD, "riofsd", "process %lld serves %lld export(s) on port %lld, with %lld key(s)",
	       number_of(status, "pid"), number_of(status, "exports"), number_of(status, "port"),
	       number_of(status, "keys"));
	if (number_of(status, "tcp_port"))
		report(GOOD, "riofsd", "it serves TCP on port %lld", number_of(status, "tcp_port"));
	if (!number_of(status, "mistakes"))
		return;
	report(WARNING, "riofsd", "it found %lld mistake(s) in its exports and keys",
	       number_of(status, "mistakes"));
	advise("journalctl -u riofsd, or its own arguments with --check; then reload it");
}

bool check_local_server(bool is_client, bool *has_tcp)
{
	struct rio_error error;
	json_t *status = NULL;
	int err = admin_try("status", PATIENCE_S, &status, &error);

	if (!err) {
		report_running(status);
		*has_tcp = number_of(status, "tcp_port");
		json_decref(status);
		return true;
	}
	/* A client may have been a server once. */
	if ((err == -ENOENT || err == -EACCES) && !admin_place.state_dir &&
	    (is_client || !admin_has_state()))
		return false;
	report(err == -EACCES || err == -ENOTUNIQ ? WARNING : FAILURE, "riofsd", "%s", error.text);
	advise(err == -EACCES ? "run as root" : "systemctl status riofsd");
	return true;
}
