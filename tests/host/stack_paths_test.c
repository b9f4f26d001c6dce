// SPDX-License-Identifier: GPL-2.0
/* What a record shows of paths by default. */
#include "harness.h"
#include "stacks/paths.h"

TEST(a_source_shows_nothing_of_where_its_project_lies)
{
	/* Where it was compiled, what the compiler called it, and the result. */
	static const char *const cases[][3] = {
		{ "/home/alice/shop", "src/a.c", "src/a.c" },
		{ "/home/alice/shop/", "/home/alice/shop//./src/../net/a.c", "net/a.c" },
		{ "/home/alice/shop", "/home/alice/shopping/list/a.c", "a.c" },
		{ "/home/alice/shop/build/x", "/home/alice/shop/src/net/a.c", "../../src/net/a.c" },
		{ "/home/alice/shop/build", "../a.c", "../a.c" },
		{ "/home/alice/build", "../shop/a.c", "a.c" },
		{ "/home/alice/build", "/home/alice/src/shop/a.c", "a.c" },
		{ "/tmp/build", "../../home/alice/shop/a.c", "a.c" },
		{ "/", "/srv/alice/shop/a.c", "a.c" },
		{ "/home", "alice/shop/a.c", "a.c" },
		{ "/home/alice/shop", "/home/alice/.cargo/registry/src/x/lib.rs", "lib.rs" },
		{ ".", "/home/alice/shop/main.go", "main.go" },
		{ NULL, "../../home/alice/shop/a.c", "a.c" },
		{ "./nptl", "./nptl/pthread_create.c", "nptl/pthread_create.c" },
		{ "/home/alice", "/usr/bin/../include/c++/12/array", "usr/include/c++/12/array" },
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		source_path_shareable(cases[i][0], cases[i][1], path);
		EXPECT_STREQ(cases[i][2], path);
	}
}

TEST(a_name_keeps_only_the_base_names_of_its_paths)
{
	static const char *const cases[][2] = {
		{ "JS:*run /home/alice/my shop/a.js:1:2", "JS:*run a.js:1:2" },
		{ "JS:~ file:///home/alice/10:30/a.mjs:1:2", "JS:~ file:a.mjs:1:2" },
		{ "py::<module>:/home/alice/a.py", "py::<module>:a.py" },
		{ "f<(lambda at /home/alice/a.cc:3:4), net/x, (lambda at ../alice/b.cc:5:6)>",
		  "f<(lambda at a.cc:3:4), net/x, (lambda at b.cc:5:6)>" },
		{ "_/home/alice/shop.Run", "shop.Run" },
		{ "net/http.(*conn).serve", "net/http.(*conn).serve" },
		{ "JS:~load node:internal/modules/cjs:1:2",
		  "JS:~load node:internal/modules/cjs:1:2" },
		{ "Ljava/util/Map;::get", "Ljava/util/Map;::get" },
		{ "shop::operator/=", "shop::operator/=" },
	};
	char name[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(name, sizeof(name), "%s", cases[i][0]);
		drop_directories(name);
		EXPECT_STREQ(cases[i][1], name);
	}
}

TEST_HARNESS_MAIN
