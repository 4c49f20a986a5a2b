/*
 * partition_node.h
 *		Custom Scan (HashpartPartition): a hashpart_scan() that streams.
 *
 * The plan's one custom expression is the call, and its scan tuple is the
 * column definition list.
 */
#ifndef HASHPART_PARTITION_NODE_H
#define HASHPART_PARTITION_NODE_H

#include "nodes/extensible.h"

#define HP_PARTITION_NODE_NAME "HashpartPartition"

extern const CustomScanMethods hp_partition_scan_methods;

#endif /* HASHPART_PARTITION_NODE_H */
