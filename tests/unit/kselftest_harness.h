/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unit tests' harness. It has the interface of the kernel's, which the selftests use, so that
 * both are written alike. It is not that file: 'make check' must run without the kernel's source.
 *
 * Each case runs in a process of its own, and the results are printed as TAP. A failed EXPECT goes
 * on and a failed ASSERT ends the case; either first runs the statement after it, such as TH_LOG().
 */
#ifndef IOTRACE_TESTS_HARNESS_H
#define IOTRACE_TESTS_HARNESS_H

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEST_SECONDS 30

struct __test_metadata {
	const char *fixture, *name;
	void (*run)(struct __test_metadata *test, const void *variant);
	unsigned int seconds;
	bool failed;
	jmp_buf end;
	struct __test_metadata *next;
};

struct test_variant {
	const char *fixture, *name;
	const void *data;
	struct test_variant *next;
};

static struct __test_metadata *test_cases, **test_cases_tail = &test_cases;
static struct test_variant *test_variants;
static const char *test_needs;

#define __at_start __attribute__((constructor))

/* What the file needs beyond the tool's own packages. 'make check' leaves it to 'make test'. */
#define TEST_NEEDS(what)                        \
	static void __at_start note_needs(void) \
	{                                       \
		test_needs = (what);            \
	}

#define TEST_REGISTER(fixture, name, seconds)                                                   \
	static void __at_start add_##fixture##_##name(void)                                     \
	{                                                                                       \
		static struct __test_metadata test = { #fixture, #name, run_##fixture##_##name, \
						       seconds };                               \
		*test_cases_tail = &test;                                                       \
		test_cases_tail = &test.next;                                                   \
	}

#define TEST(name)                                                                       \
	static void test_##name(struct __test_metadata *_metadata);                      \
	static void run_global_##name(struct __test_metadata *test, const void *variant) \
	{                                                                                \
		if (!setjmp(test->end))                                                  \
			test_##name(test);                                               \
	}                                                                                \
	TEST_REGISTER(global, name, TEST_SECONDS)                                        \
	static void test_##name(struct __test_metadata *_metadata)

#define FIXTURE_DATA(fixture)	 struct fixture##_fixture
#define FIXTURE_VARIANT(fixture) struct fixture##_variant
#define FIXTURE(fixture)          \
	struct fixture##_variant; \
	struct fixture##_fixture

#define FIXTURE_FUNCTION(fixture, name)                                 \
	static void fixture##_##name(struct __test_metadata *_metadata, \
				     FIXTURE_DATA(fixture) * self,      \
				     const FIXTURE_VARIANT(fixture) * variant)
#define FIXTURE_SETUP(fixture)	  FIXTURE_FUNCTION(fixture, setup)
#define FIXTURE_TEARDOWN(fixture) FIXTURE_FUNCTION(fixture, teardown)

#define FIXTURE_VARIANT_ADD(fixture, name)                                         \
	static const struct fixture##_variant fixture##_##name##_data;             \
	static void __at_start add_##fixture##_##name##_variant(void)              \
	{                                                                          \
		static struct test_variant variant = { #fixture, #name,            \
						       &fixture##_##name##_data }; \
		variant.next = test_variants;                                      \
		test_variants = &variant;                                          \
	}                                                                          \
	static const struct fixture##_variant fixture##_##name##_data =

/* A fixture is torn down if its setup ran to the end. */
#define TEST_F_TIMEOUT(fixture, name, seconds)                                                \
	FIXTURE_FUNCTION(fixture, test_##name);                                               \
	static void run_##fixture##_##name(struct __test_metadata *test, const void *variant) \
	{                                                                                     \
		static FIXTURE_DATA(fixture) self;                                            \
		if (!setjmp(test->end))                                                       \
			fixture##_setup(test, &self, variant);                                \
		else                                                                          \
			_exit(1);                                                             \
		if (!setjmp(test->end))                                                       \
			fixture##_test_##name(test, &self, variant);                          \
		if (!setjmp(test->end))                                                       \
			fixture##_teardown(test, &self, variant);                             \
	}                                                                                     \
	TEST_REGISTER(fixture, name, seconds)                                                 \
	FIXTURE_FUNCTION(fixture, test_##name)
#define TEST_F(fixture, name) TEST_F_TIMEOUT(fixture, name, TEST_SECONDS)

#define TH_LOG(format, ...) printf("# %s:%d: " format "\n", __FILE__, __LINE__, ##__VA_ARGS__)

static inline bool test_fail(struct __test_metadata *test, bool ends)
{
	test->failed = true;
	if (ends)
		longjmp(test->end, 1);
	return false;
}

#define TEST_CHECK(fails, ends) \
	for (bool _fails = (fails); _fails; _fails = test_fail(_metadata, ends))

#define TEST_FAILS(left, op, right)                                                          \
	({                                                                                   \
		typeof(left) _left = (left);                                                 \
		typeof(right) _right = (right);                                              \
		bool _holds = _left op _right;                                               \
		if (!_holds)                                                                 \
			TH_LOG("expected %s (%jd) %s %s (%jd)", #left, (intmax_t)_left, #op, \
			       #right, (intmax_t)_right);                                    \
		!_holds;                                                                     \
	})

#define TEST_DIFFERS(left, right)                                             \
	({                                                                    \
		const char *_left = (left), *_right = (right);                \
		bool _differs = strcmp(_left, _right);                        \
		if (_differs)                                                 \
			TH_LOG("expected \"%s\", got \"%s\"", _left, _right); \
		_differs;                                                     \
	})

#define EXPECT_EQ(left, right)	  TEST_CHECK(TEST_FAILS(left, ==, right), false)
#define EXPECT_NE(left, right)	  TEST_CHECK(TEST_FAILS(left, !=, right), false)
#define EXPECT_LT(left, right)	  TEST_CHECK(TEST_FAILS(left, <, right), false)
#define EXPECT_LE(left, right)	  TEST_CHECK(TEST_FAILS(left, <=, right), false)
#define EXPECT_GT(left, right)	  TEST_CHECK(TEST_FAILS(left, >, right), false)
#define EXPECT_GE(left, right)	  TEST_CHECK(TEST_FAILS(left, >=, right), false)
#define EXPECT_STREQ(left, right) TEST_CHECK(TEST_DIFFERS(left, right), false)
#define EXPECT_TRUE(value)	  EXPECT_NE(0, value)
#define EXPECT_FALSE(value)	  EXPECT_EQ(0, value)

#define ASSERT_EQ(left, right)	  TEST_CHECK(TEST_FAILS(left, ==, right), true)
#define ASSERT_NE(left, right)	  TEST_CHECK(TEST_FAILS(left, !=, right), true)
#define ASSERT_LT(left, right)	  TEST_CHECK(TEST_FAILS(left, <, right), true)
#define ASSERT_LE(left, right)	  TEST_CHECK(TEST_FAILS(left, <=, right), true)
#define ASSERT_GT(left, right)	  TEST_CHECK(TEST_FAILS(left, >, right), true)
#define ASSERT_GE(left, right)	  TEST_CHECK(TEST_FAILS(left, >=, right), true)
#define ASSERT_STREQ(left, right) TEST_CHECK(TEST_DIFFERS(left, right), true)
#define ASSERT_TRUE(value)	  ASSERT_NE(0, value)
#define ASSERT_FALSE(value)	  ASSERT_EQ(0, value)

static unsigned int test_count, test_failures;

static bool test_passes(struct __test_metadata *test, const void *variant)
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(test->seconds);
		test->run(test, variant);
		_exit(test->failed);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		printf("# cannot run the case: %s\n", strerror(errno));
		return false;
	}
	if (WIFSIGNALED(status))
		printf("# %s\n",
		       WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)));
	return !status;
}

static void test_report(struct __test_metadata *test, const struct test_variant *variant)
{
	bool left = test_needs && getenv("IOTRACE_CHECK");
	bool ok = left || test_passes(test, variant ? variant->data : NULL);

	test_failures += !ok;
	printf("%s %u %s.%s", ok ? "ok" : "not ok", ++test_count,
	       variant ? variant->name : test->fixture, test->name);
	if (left)
		printf(" # SKIP needs %s", test_needs);
	putchar('\n');
}

static int test_run_all(void)
{
	setlinebuf(stdout);
	puts("TAP version 13");
	for (struct __test_metadata *test = test_cases; test; test = test->next) {
		unsigned int before = test_count;

		for (struct test_variant *each = test_variants; each; each = each->next)
			if (!strcmp(each->fixture, test->fixture))
				test_report(test, each);
		if (test_count == before)
			test_report(test, NULL);
	}
	printf("1..%u\n", test_count);
	return test_failures || !test_count;
}

#define TEST_HARNESS_MAIN             \
	int main(void)                \
	{                             \
		exit(test_run_all()); \
	}

#endif
