// SPDX-License-Identifier: GPL-2.0
/* usage: mark begin | end */
#include <string.h>

#include "mark.h"

#define TEXT(...) #__VA_ARGS__
#define RUN(mark) ({ asm volatile(".quad " TEXT(mark)); })

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "begin"))
		RUN(MARK_BEGIN);
	else
		RUN(MARK_END);
	return 0;
}
