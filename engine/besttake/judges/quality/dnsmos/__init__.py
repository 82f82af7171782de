"""Microsoft's DNSMOS P.835: a second opinion on quality, from another family than Distill-MOS."""
