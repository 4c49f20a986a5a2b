/*
 * partition_path.h
 *		Put HashpartPartition in the place of a function scan.
 */
#ifndef HASHPART_PARTITION_PATH_H
#define HASHPART_PARTITION_PATH_H

extern void hp_register_partition_path(void);

#endif /* HASHPART_PARTITION_PATH_H */
