// SPDX-License-Identifier: GPL-2.0
/* docs/guide/containers.md lists the cgroups and the files of each runtime. */
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sys/containers.h"
#include "sys/document.h"

#define ID_LENGTH 64
/* Of a folder that a user can fill. */
#define ENTRIES_MAX 4096

#define SET(member, text) snprintf(member, sizeof(member), "%.*s", (int)sizeof(member) - 1, text)

struct search {
	const struct fs_root *root;
	const char *cgroup;
	struct container_facts *facts;
	char home[PATH_MAX / 2]; /* these two are empty unless the cgroup is a user's */
	char run[32];
	size_t entries;
};

static const char *const storage_drivers[] = { "overlay", "vfs", "btrfs", "zfs" };

static bool is_id(const char *text)
{
	return strspn(text, "0123456789abcdef") == ID_LENGTH;
}

/* Calls @each on the path of every entry, until it returns true. */
static bool search_folder(struct search *search, const char *parent, const char *name,
			  bool (*each)(struct search *search, const char *path))
{
	char path[PATH_MAX];
	int len = snprintf(path, sizeof(path), "%s/%s", parent, name);
	DIR *folder = len < PATH_MAX - NAME_MAX - 1 ? fs_root_open_folder(search->root, path) :
						      NULL;
	const struct dirent *entry;
	bool found = false;

	for (size_t i = 0; folder && !found && i < ENTRIES_MAX && (entry = readdir(folder)); i++) {
		snprintf(path + len, sizeof(path) - len, "/%s", entry->d_name);
		found = *entry->d_name != '.' && each(search, path);
	}
	if (folder)
		closedir(folder);
	return found;
}

/* @labels are Docker's labels, or an OCI bundle's annotations. */
static void take_labels(struct container_facts *facts, const struct document *labels)
{
	const char *name = document_text_of(labels, "io.kubernetes.container.name")		?:
				   document_text_of(labels, "io.kubernetes.cri.container-name") ?:
				   document_text_of(labels, "nerdctl/name");
	const char *pod = document_text_of(labels, "io.kubernetes.pod.name") ?:
				  document_text_of(labels, "io.kubernetes.cri.sandbox-name");
	const char *namespace =
		document_text_of(labels, "io.kubernetes.pod.namespace") ?:
			document_text_of(labels, "io.kubernetes.cri.sandbox-namespace");

	if (name)
		SET(facts->name, name);
	SET(facts->pod, pod ?: "");
	SET(facts->pod_namespace, namespace ?: "");
}

static bool read_bundle(struct search *search, const char *folder, const char *below)
{
	struct document *config = document_read(search->root, "%s/%s%s/config.json", folder,
						search->facts->id, below);

	if (config)
		take_labels(search->facts, document_member(config, "annotations"));
	document_destroy(config);
	return config;
}

static bool read_docker(struct search *search, const char *data, const char *below)
{
	struct container_facts *facts = search->facts;
	struct document *config = document_read(search->root, "%s%s/containers/%s/config.v2.json",
						data, below, facts->id);
	const char *name = document_text_of(config, "Name");

	if (name) {
		SET(facts->name, name + (*name == '/'));
		take_labels(facts, document_member(document_member(config, "Config"), "Labels"));
	}
	document_destroy(config);
	return name;
}

/* Wherever its data is, Docker mounts a container's host name from there. */
static bool read_docker_by_bundle(struct search *search)
{
	struct document *config = document_read(
		search->root, "/run/containerd/io.containerd.runtime.v2.task/moby/%s/config.json",
		search->facts->id);
	const struct document *mounts = document_member(config, "mounts"), *mount;
	char tail[128], data[PATH_MAX] = "";

	snprintf(tail, sizeof(tail), "/containers/%s/", search->facts->id);
	for (size_t i = 0; !*data && (mount = document_item(mounts, i)); i++) {
		const char *source = document_text_of(mount, "source") ?: "";
		const char *end = strstr(source, tail) ?: source;

		snprintf(data, sizeof(data), "%.*s", (int)(end - source), source);
	}
	document_destroy(config);
	return *data && read_docker(search, data, "");
}

static bool find_docker(struct search *search)
{
	struct document *settings;
	const char *data;
	bool found;

	if ((*search->home && read_docker(search, search->home, "/.local/share/docker")) ||
	    read_docker(search, "/var/lib/docker", "") ||
	    read_docker(search, "/var/snap/docker/common/var-lib-docker", ""))
		return true;
	settings = document_read(search->root, "/etc/docker/daemon.json");
	data = document_text_of(settings, "data-root");
	found = data && read_docker(search, data, "");
	document_destroy(settings);
	return found || read_docker_by_bundle(search);
}

static bool read_containerd(struct search *search, const char *namespace)
{
	/* Those are Docker's, whose names containerd does not have. */
	return strcmp(basename(namespace), "moby") != 0 && read_bundle(search, namespace, "");
}

static bool find_containerd(struct search *search)
{
	static const char *const states[] = { "/run/containerd", "/run/k3s/containerd",
					      "/run/k0s/containerd",
					      "/var/snap/microk8s/common/run/containerd" };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (search_folder(search, states[i], "io.containerd.runtime.v2.task",
				  read_containerd))
			return true;
	return false;
}

static bool find_crio(struct search *search)
{
	char folder[64];

	for (size_t i = 0; i < ARRAY_SIZE(storage_drivers); i++) {
		snprintf(folder, sizeof(folder), "/run/containers/storage/%s-containers",
			 storage_drivers[i]);
		if (read_bundle(search, folder, "/userdata"))
			return true;
	}
	return false;
}

static bool read_podman_list(struct search *search, const char *folder, const char *file)
{
	struct document *list = document_read(search->root, "%s/%s", folder, file);
	const struct document *item;
	const char *name = NULL;

	for (size_t i = 0; !name && (item = document_item(list, i)); i++)
		if (!strcmp(document_text_of(item, "id") ?: "", search->facts->id))
			name = document_text(document_item(document_member(item, "names"), 0));
	if (name)
		SET(search->facts->name, name);
	document_destroy(list);
	return name;
}

static bool read_podman(struct search *search, const char *folder)
{
	return read_podman_list(search, folder, "containers.json") ||
	       read_podman_list(search, folder, "volatile-containers.json");
}

static bool read_podman_store(struct search *search, const char *parent, const char *store)
{
	char folder[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(storage_drivers); i++) {
		snprintf(folder, sizeof(folder), "%s%s/%s-containers", parent, store,
			 storage_drivers[i]);
		if (read_podman(search, folder))
			return true;
	}
	return false;
}

/* Wherever the store is, runc and crun know the bundle, which is STORE/ID/userdata. */
static bool read_podman_by_bundle(struct search *search, const char *run)
{
	const char *id = search->facts->id;
	struct document *runc = document_read(search->root, "%s/runc/%s/state.json", run, id);
	struct document *crun = document_read(search->root, "%s/crun/%s/status", run, id);
	const struct document *labels = document_member(document_member(runc, "config"), "labels");
	const char *bundle = document_text_of(crun, "bundle"), *label;
	char folder[PATH_MAX], *end;

	for (size_t i = 0; !bundle && (label = document_text(document_item(labels, i))); i++)
		if (!strncmp(label, "bundle=", 7))
			bundle = label + 7;
	SET(folder, bundle ?: "");
	document_destroy(runc);
	document_destroy(crun);
	end = strstr(folder, id);
	if (end)
		*end = '\0';
	return end && read_podman(search, folder);
}

static bool find_podman(struct search *search)
{
	if (*search->home &&
	    read_podman_store(search, search->home, "/.local/share/containers/storage"))
		return true;
	if (*search->run && (read_podman_store(search, search->run, "/containers") ||
			     read_podman_by_bundle(search, search->run)))
		return true;
	return read_podman_store(search, "/var/lib", "/containers/storage") ||
	       read_podman_store(search, "/run", "/containers/storage") ||
	       read_podman_by_bundle(search, "/run");
}

/* The kubelet's link, POD_NAMESPACE_CONTAINER-ID.log, outlasts the runtime's files. */
static bool read_log_link(struct search *search, const char *path)
{
	struct container_facts *facts = search->facts;
	char text[NAME_MAX + 1], *name = text, *end;
	const char *pod, *namespace;

	SET(text, basename(path));
	end = strstr(text, facts->id);
	if (!end || end == text || strcmp(end + ID_LENGTH, ".log") != 0)
		return false;
	end[-1] = '\0';
	pod = strsep(&name, "_");
	namespace = strsep(&name, "_");
	if (!name)
		return false;
	SET(facts->name, name);
	SET(facts->pod, pod);
	SET(facts->pod_namespace, namespace);
	return true;
}

/* With the cgroupfs driver, the first two put nothing before the ID. */
static const struct runtime {
	const char *name;
	const char *prefixes[3];
	bool (*find)(struct search *search);
} runtimes[] = {
	{ "docker", { "docker-", "" }, find_docker },
	{ "containerd", { "cri-containerd-", "nerdctl-", "" }, find_containerd },
	{ "cri-o", { "crio-" }, find_crio },
	{ "podman", { "libpod-", "libpod-payload-" }, find_podman },
};

/* @part is one level of the cgroup. Returns whether it is sure to be a container's. */
static bool identify_part(struct search *search, char *part)
{
	struct container_facts *facts = search->facts;
	char *colon = strchr(part, ':');
	bool is_sure = false;

	/* SLICE:PREFIX:ID is meant for systemd, and taken literally without it. */
	if (colon) {
		part = colon + 1;
		*strchrnul(part, ':') = strchr(part, ':') ? '-' : '\0';
	}
	for (size_t i = 0; i < ARRAY_SIZE(runtimes) * 3 && !facts->has_files; i++) {
		const struct runtime *runtime = &runtimes[i / 3];
		const char *prefix = runtime->prefixes[i % 3], *id;

		if (!prefix || strncmp(part, prefix, strlen(prefix)) != 0)
			continue;
		id = part + strlen(prefix);
		if (!is_id(id) || (id[ID_LENGTH] && strcmp(id + ID_LENGTH, ".scope") != 0))
			continue;
		memcpy(facts->id, id, ID_LENGTH);
		facts->has_files = runtime->find(search);
		if (facts->has_files || *prefix ||
		    (runtime->find == find_docker && !strncmp(search->cgroup, "/docker/", 8)))
			SET(facts->runtime, runtime->name);
		is_sure = *facts->runtime || strstr(search->cgroup, "kubepods");
	}
	if (is_sure && !*facts->name && strstr(search->cgroup, "kubepods"))
		facts->has_files |= search_folder(search, "/var/log", "containers", read_log_link);
	if (!is_sure)
		memset(facts, 0, sizeof(*facts));
	return is_sure;
}

/* Whether the cgroup is @theirs, or below it. That may begin with the usual mount point. */
static bool is_in_cgroup(const struct search *search, const char *theirs)
{
	if (!theirs)
		return false;
	theirs = path_under(theirs, "/sys/fs/cgroup/unified") ?:
			 path_under(theirs, "/sys/fs/cgroup") ?:
								theirs;
	return *theirs && theirs[1] && path_under(search->cgroup, theirs);
}

/* runc and crun take any ID and any cgroup, so each of their containers has to be asked. */
static bool read_state(struct search *search, const char *folder)
{
	struct container_facts *facts = search->facts;
	const char *id = basename(folder);
	struct document *runc, *crun;

	if (is_id(id) ? !strstr(search->cgroup, id) : ++search->entries > ENTRIES_MAX)
		return false;
	runc = document_read(search->root, "%s/state.json", folder);
	crun = runc ? NULL : document_read(search->root, "%s/status", folder);
	if (is_in_cgroup(search, document_text_of(document_member(runc, "cgroup_paths"), "") ?:
					 document_text_of(crun, "cgroup-path"))) {
		SET(facts->id, id);
		SET(facts->name, is_id(id) ? "" : id);
		SET(facts->runtime, crun				? "crun" :
				    strstr(folder, "/containerd/runc/") ? "containerd" :
									  "runc");
		facts->has_files = true;
	}
	document_destroy(runc);
	document_destroy(crun);
	return facts->has_files;
}

static bool read_states(struct search *search, const char *folder)
{
	return search_folder(search, folder, ".", read_state);
}

static bool find_state(struct search *search, const char *run)
{
	return search_folder(search, run, "runc", read_state) ||
	       search_folder(search, run, "crun", read_state) ||
	       search_folder(search, run, "containerd/runc", read_states);
}

/* systemd keeps all that a user runs under one slice. */
static void search_find_user(struct search *search)
{
	static const char slice[] = "/user.slice/user-";
	struct passwd user, *found;
	char scratch[4096];
	uid_t uid;

	if (strncmp(search->cgroup, slice, strlen(slice)) != 0)
		return;
	uid = strtoul(search->cgroup + strlen(slice), NULL, 10);
	snprintf(search->run, sizeof(search->run), "/run/user/%u", uid);
	if (!getpwuid_r(uid, &user, scratch, sizeof(scratch), &found) && found)
		SET(search->home, user.pw_dir);
}

bool container_identify(const struct fs_root *root, const char *cgroup,
			struct container_facts *facts)
{
	struct search search = { .root = root, .cgroup = cgroup, .facts = facts };
	char path[PATH_MAX], *rest = path, *part;

	memset(facts, 0, sizeof(*facts));
	search_find_user(&search);
	SET(path, cgroup);
	while ((part = strsep(&rest, "/")))
		if (identify_part(&search, part))
			return true;
	return find_state(&search, "/run") || (*search.run && find_state(&search, search.run));
}
