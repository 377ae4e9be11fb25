// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/doctor.h"

static int run_doctor(struct options *options)
{
	return doctor_run(options->output.format) ? 0 : 1;
}

const struct subcommand cmd_doctor = {
	.name = "doctor",
	.arguments = "[FLAG...]",
	.purpose = "Say whether this machine is ready to trace, and if not, what to do",
	.examples = "  iotracectl doctor\n",
	.groups = GROUP_FORMAT,
	.run = run_doctor,
};
