// SPDX-License-Identifier: GPL-2.0
/* Made-up trees of each runtime's files, and a made-up table of mounts. */
#include <fcntl.h>
#include <ftw.h>
#include <kselftest_harness.h>
#include <pwd.h>
#include <sys/stat.h>

#include "sys/containers.h"
#include "sys/mount_view.h"

#define ID    "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define TASKS "/run/containerd/io.containerd.runtime.v2.task/"
#define POD   "/kubepods.slice/kubepods-pod1_2.slice/"

static char top[32] = "/tmp/containers.XXXXXX";
static struct fs_root root = { .fd = -1 };

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *ftw)
{
	return remove(path);
}

static void remove_tree(void)
{
	nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* Makes the folders above @path. The result lasts until the next call. */
static const char *place(const char *path)
{
	static char whole[PATH_MAX];

	if (root.fd < 0) {
		root.fd = open(mkdtemp(top), O_PATH);
		atexit(remove_tree);
	}
	snprintf(whole, sizeof(whole), "%s%s", top, path);
	for (char *at = whole + strlen(top); (at = strchr(at + 1, '/'));) {
		*at = '\0';
		mkdir(whole, 0700);
		*at = '/';
	}
	return whole;
}

/* Each ' in @text stands for a ". */
static void put(const char *path, const char *text)
{
	FILE *file = fopen(place(path), "w");

	for (; *text; text++)
		fputc(*text == '\'' ? '"' : *text, file);
	fclose(file);
}

/* "RUNTIME:ID NAME NAMESPACE/POD", with four bytes of the ID. */
static const char *identify(const char *cgroup)
{
	struct container_facts facts;
	static char text[1024];

	place("/");
	if (!container_identify(&root, cgroup, &facts))
		return "none";
	snprintf(text, sizeof(text), "%s:%.4s %s %s/%s", facts.runtime, facts.id, facts.name,
		 facts.pod_namespace, facts.pod);
	return text;
}

#define EXPECT_IS(expected, cgroup) EXPECT_STREQ(expected, identify(cgroup))

TEST(docker)
{
	EXPECT_IS("docker:0123  /", "/docker/" ID);
	put("/var/lib/docker/containers/" ID "/config.v2.json", "{'Name':'/web'}");
	EXPECT_IS("docker:0123 web /", "/docker/" ID);
	EXPECT_IS("docker:0123 web /", "/mine/" ID);
	EXPECT_IS("docker:0123 web /", "/system.slice/docker-" ID ".scope");
	EXPECT_IS("docker:0123 web /", "/system.slice/docker-" ID ".scope/docker/" OTHER);
	EXPECT_IS("none", "/mine/" OTHER);
	EXPECT_IS("none", "/system.slice/docker.service");
	EXPECT_IS("none", "/docker/" ID "0");
}

TEST(docker_with_its_data_elsewhere)
{
	put("/etc/docker/daemon.json", "{'data-root':'/big'}");
	put("/big/containers/" ID "/config.v2.json",
	    "{'Name':'/k8s_db_pg-0_prod_1_0','Config':{'Labels':{'io.kubernetes.pod.name':'pg-0',\n"
	    "'io.kubernetes.pod.namespace':'prod','io.kubernetes.container.name':'db'}}}");
	EXPECT_IS("docker:0123 db prod/pg-0", POD "docker-" ID ".scope");
	put(TASKS "moby/" OTHER "/config.json",
	    "{'mounts':[{'source':'proc'},{'source':'/flag/containers/" OTHER "/hosts'}]}");
	put("/flag/containers/" OTHER "/config.v2.json", "{'Name':'/cache'}");
	EXPECT_IS("docker:fedc cache /", "/docker/" OTHER);
}

TEST(containerd)
{
	put(TASKS "k8s.io/" ID "/config.json",
	    "{'limit':18446744073709551615,'annotations':{'io.kubernetes.cri.container-name':'db',\n"
	    "'io.kubernetes.cri.sandbox-name':'pg-0','io.kubernetes.cri.sandbox-namespace':'prod'}}");
	EXPECT_IS("containerd:0123 db prod/pg-0", POD "cri-containerd-" ID ".scope");
	EXPECT_IS("containerd:0123 db prod/pg-0", "/kubepods/burstable/pod1-2/" ID);
	EXPECT_IS("containerd:0123 db prod/pg-0", "/a.service/kubepods.slice:cri-containerd:" ID);
	put(TASKS "default/" OTHER "/config.json", "{'annotations':{'nerdctl/name':'web'}}");
	EXPECT_IS("containerd:fedc web /", "/system.slice/nerdctl-" OTHER ".scope");
	put("/run/containerd/runc/default/tasks/state.json",
	    "{'cgroup_paths':{'':'/sys/fs/cgroup/default/tasks'}}");
	EXPECT_IS("containerd:task tasks /", "/default/tasks");
}

TEST(crio)
{
	put("/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	    "{'annotations':{'io.kubernetes.container.name':'db','io.kubernetes.pod.name':'pg-0',\n"
	    "'io.kubernetes.pod.namespace':'prod'}}");
	EXPECT_IS("cri-o:0123 db prod/pg-0", POD "crio-" ID ".scope/container");
	EXPECT_IS("cri-o:0123 db prod/pg-0", "/kubepods/pod1-2/crio-" ID);
	EXPECT_IS("none", POD "crio-conmon-" ID ".scope");
}

TEST(a_pod_whose_container_has_gone)
{
	EXPECT_IS(":0123  /", "/kubepods/pod1-2/" ID);
	put("/var/log/containers/pg-0_prod_init-db-" ID ".log", "");
	EXPECT_IS("cri-o:0123 init-db prod/pg-0", POD "crio-" ID ".scope");
}

TEST(podman)
{
	put("/var/lib/containers/storage/overlay-containers/containers.json",
	    "[{'id':'" OTHER "','names':['db']}]");
	put("/var/lib/containers/storage/overlay-containers/volatile-containers.json",
	    "[{'id':'" ID "','names':['web']}]");
	EXPECT_IS("podman:fedc db /", "/machine.slice/libpod-" OTHER ".scope/container");
	EXPECT_IS("podman:0123 web /", "/libpod_parent/" OTHER "/libpod-" ID);
	EXPECT_IS("podman:0123 web /", "/system.slice/web.service/libpod-payload-" ID);
	EXPECT_IS("none", "/machine.slice/libpod-conmon-" ID ".scope");
}

TEST(podman_without_root)
{
	const char *user = "/user.slice/user-0.slice/user@0.service/user.slice/libpod-";
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/.local/share/containers/storage/vfs-containers/%s",
		 getpwuid(0)->pw_dir, "containers.json");
	put(path, "[{'id':'" ID "','names':['web']}]");
	snprintf(path, sizeof(path), "%s" ID ".scope", user);
	EXPECT_IS("podman:0123 web /", path);

	put("/run/user/0/crun/" OTHER "/status",
	    "{'bundle':'/own/x-containers/" OTHER "/userdata'}");
	put("/own/x-containers/containers.json", "[{'id':'" OTHER "','names':['db']}]");
	snprintf(path, sizeof(path), "%s" OTHER ".scope", user);
	EXPECT_IS("podman:fedc db /", path);
}

TEST(runc_and_crun)
{
	put("/run/runc/batch/state.json", "{'cgroup_paths':{'':'/sys/fs/cgroup/any/where'}}");
	put("/run/runc/all/state.json", "{'cgroup_paths':{'':'/sys/fs/cgroup/'}}");
	put("/run/crun/tasks/status", "{'cgroup-path':'/task'}");
	EXPECT_IS("runc:batc batch /", "/any/where");
	EXPECT_IS("runc:batc batch /", "/any/where/below");
	EXPECT_IS("crun:task tasks /", "/task");
	EXPECT_IS("none", "/any");
	EXPECT_IS("none", "/any/where2");
}

TEST(bad_files_leave_only_the_id)
{
	const char *path = "/var/lib/docker/containers/" ID "/config.v2.json";
	const char *const texts[] = { "", "{", "7", "[]", "{'Name':7}", "{'Name':'\xff'}" };
	static char large[6 << 20];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		put(path, texts[i]);
		EXPECT_IS("docker:0123  /", "/docker/" ID);
	}
	put(path, memset(large, '[', 100000));
	EXPECT_IS("docker:0123  /", "/docker/" ID);
	for (char *at = stpcpy(large, "{'a':["); at < large + sizeof(large) - 32;)
		stpcpy(at = stpcpy(at, "{},"), "0],'Name':'web'}");
	put(path, large);
	EXPECT_IS("docker:0123  /", "/docker/" ID);
	ASSERT_EQ(0, unlink(place(path)) ?: mkfifo(place(path), 0600));
	EXPECT_IS("docker:0123  /", "/docker/" ID);
}

TEST(a_long_name_is_cut)
{
	char text[1024];

	snprintf(text, sizeof(text), "{'Name':'/%0900d'}", 0);
	put("/var/lib/docker/containers/" ID "/config.v2.json", text);
	EXPECT_EQ(strlen("docker:0123  /") + 255, strlen(identify("/docker/" ID)));
}

static bool collect(void *all, const char *path)
{
	strcat(strcat(all, path), ";");
	return false;
}

static const char *paths_of(const struct mount_view *view, const char *shown)
{
	static char all[1024];

	*all = '\0';
	mount_view_each_path(view, shown, collect, all);
	return all;
}

TEST(a_view_of_mounts)
{
	struct mount_view view = { 0 };
	struct view_mount *overlay;
	char text[1024];

	place("/s/9/f s/");
	place("/s/8/fs/");
	place("/s/a:b/");
	ASSERT_EQ(0, symlink("s/a:b", place("/link")));
	snprintf(
		text, sizeof(text),
		"1 0 0:50 / / rw - overlay none lowerdir=8/fs:%s/link::%s/s/a\\134:b:/gone,upperdir=%s/s/9/f\\040s\n"
		"2 1 8:1 /vol /data rw - ext4 /dev/sda1 rw\n"
		"3 1 8:1 /vol/a /etc/a rw - ext4 /dev/sda1 rw\n"
		"4 2 0:51 / /data/tmp rw - tmpfs none rw\n",
		top, top, top);
	put("/mountinfo", text);
	ASSERT_EQ(0, mount_view_read_file(&view, place("/mountinfo")));
	ASSERT_EQ(4, view.count);
	overlay = &view.mounts[0];
	mount_view_settle(&view, overlay);
	ASSERT_EQ(5, overlay->layers.count);
	EXPECT_STREQ(place("/s/9/f s"), overlay->layers.items[0]);
	EXPECT_STREQ(place("/s/8/fs"), overlay->layers.items[1]);
	EXPECT_STREQ(place("/s/a:b"), overlay->layers.items[2]);
	EXPECT_STREQ(place("/s/a:b"), overlay->layers.items[3]);
	EXPECT_STREQ("", overlay->layers.items[4]);

	strings_add(&overlay->shown, "/upper");
	strings_add(&view.mounts[1].shown, "/mnt/vol");
	strings_add(&view.mounts[2].shown, "/mnt/vol/a");
	EXPECT_STREQ("/bin/sh;", paths_of(&view, "/upper/bin/sh"));
	EXPECT_STREQ("/data/a;/etc/a;", paths_of(&view, "/mnt/vol/a"));
	EXPECT_STREQ("", paths_of(&view, "/mnt/volume"));
	EXPECT_STREQ("", paths_of(&view, "/mnt/vol/tmp/hidden"));
	EXPECT_STREQ("", paths_of(&view, "/upper/data/hidden"));
	mount_view_deinit(&view);
}

TEST_HARNESS_MAIN
