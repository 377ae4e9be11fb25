// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "block/substitute.h"

#define CLUSTER_MAGIC	  0xf5f2c000
#define CLUSTER_MAX_PAGES 256

/* How F2FS's contexts for a compressed write and for a compressed read both begin. */
struct cluster_head {
	u32 magic;
	struct inode *inode;
	void *pages;
	unsigned int nr_pages;
};

unsigned int iotrace_substitute_cluster(struct folio *folio)
{
	struct page *page = folio_page(folio, 0);
	struct cluster_head head;

	if (!IS_ENABLED(CONFIG_F2FS_FS_COMPRESSION) || !PagePrivate(page) ||
	    !virt_addr_valid((void *)page_private(page)) ||
	    copy_from_kernel_nofault(&head, (void *)page_private(page), sizeof(head)))
		return 0;
	if (head.magic != CLUSTER_MAGIC || &head.inode->i_data != page->mapping ||
	    !is_power_of_2(head.nr_pages) || head.nr_pages > CLUSTER_MAX_PAGES)
		return 0;
	return head.nr_pages;
}

struct folio *iotrace_substitute_plaintext(struct page *copy)
{
	struct page *page = (struct page *)page_private(copy);
	unsigned long pfn = page_to_pfn(page);
	struct address_space *mapping;
	struct folio *folio;

	if (!pfn_valid(pfn) || pfn_to_page(pfn) != page)
		return NULL;
	folio = page_folio(page);
	if (folio_test_swapbacked(folio) ||
	    !(folio_test_writeback(folio) || iotrace_substitute_cluster(folio)))
		return NULL;
	mapping = folio_mapping(folio);
	return mapping && mapping->host && IS_ENCRYPTED(mapping->host) ? folio : NULL;
}
