// SPDX-License-Identifier: GPL-2.0
/*
 * Memory as a PCI device sees it. ib_dma_*() maps for QEMU's test device, through
 * the bounce pool or the IOMMU, and rxe reaches only what those addresses lead to.
 *
 * Where rxe keeps a struct page it gets a token that holds the DMA address. That
 * is translated at each access, so that one after the unmap shows.
 */
#include <linux/iommu.h>
#include <linux/pci.h>
#include <rdma/ib_umem.h>

#include "adapter.h"

#define TESTDEV_ID	0x0005
#define TOKEN		1UL

static struct iommu_domain *domain;

/* Return: the device, which is never unplugged, or NULL. */
struct device *adapter_dma_device(void)
{
	struct pci_dev *pci = pci_get_device(PCI_VENDOR_ID_REDHAT, TESTDEV_ID, NULL);

	if (!pci)
		return NULL;
	pci_dev_put(pci);
	if (dma_set_mask_and_coherent(&pci->dev, DMA_BIT_MASK(64)))
		return NULL;
	dma_set_max_seg_size(&pci->dev, UINT_MAX);
	domain = iommu_get_domain_for_dev(&pci->dev);
	return &pci->dev;
}

/* rxe copies a program's pages directly. Unmapping a bounced copy would overwrite them. */
struct ib_umem *adapter_umem_get(struct ib_device *device, unsigned long addr, size_t size,
				 int access)
{
	static struct ib_device no_dma;

	return ib_umem_get(&no_dma, addr, size, access);
}

struct page *adapter_dma_to_page(u64 addr)
{
	return (struct page *)(unsigned long)((addr & PAGE_MASK) | TOKEN);
}

void *adapter_reach_page(struct page *page)
{
	static u8 nowhere[PAGE_SIZE];
	u64 addr = (unsigned long)page & ~TOKEN;
	phys_addr_t phys;

	if (!((unsigned long)page & TOKEN))
		return page_address(page);
	phys = domain ? iommu_iova_to_phys(domain, addr) : addr;
	if (WARN_ONCE(!phys, "adapter: DMA at %#llx, which is not mapped\n", addr))
		return nowhere;
	return phys_to_virt(phys);
}

/* A driver copies inline data itself, from a virtual address. */
void *adapter_inline_data(u64 addr)
{
	void *data = (void *)(unsigned long)addr;

	if (WARN_ONCE(!virt_addr_valid(data), "adapter: inline data at a DMA address\n"))
		return page_address(ZERO_PAGE(0));
	return data;
}
