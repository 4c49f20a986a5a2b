/*
 * compat.h
 *		Every difference between PostgreSQL 14 and 18 that hashpart meets.
 *
 * Code is written for the newest interface that all versions can imitate.
 */
#ifndef HASHPART_COMPAT_H
#define HASHPART_COMPAT_H

#if PG_VERSION_NUM < 140000
#error "hashpart needs PostgreSQL 14 or later"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders
#define pg_analyze_and_rewrite_fixedparams pg_analyze_and_rewrite
#define hp_shared_file_create BufFileCreateShared
#define hp_shared_file_open(set, name) BufFileOpenShared(set, name, O_RDONLY)
#else
#define hp_shared_file_create(set, name) BufFileCreateFileSet(&(set)->fs, name)
#define hp_shared_file_open(set, name)                                         \
	BufFileOpenFileSet(&(set)->fs, name, O_RDONLY, false)
#endif

/* Analyze a statement, and work out the types of its parameters. */
#if PG_VERSION_NUM < 150000
#define hp_analyze_with_parameters parse_analyze_varparams
#else
#define hp_analyze_with_parameters(statement, text, types, count)              \
	parse_analyze_varparams(statement, text, types, count, NULL)
#endif

#if PG_VERSION_NUM < 180000
#define hp_set_operation_inputs(path) list_make1((path)->subpath)
#else
#define hp_set_operation_inputs(path)                                          \
	list_make2((path)->leftpath, (path)->rightpath)
#endif

/* Run a started query to its end. */
#if PG_VERSION_NUM < 180000
#define hp_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#else
#define hp_executor_run(query) ExecutorRun(query, ForwardScanDirection, 0)
#endif

#if PG_VERSION_NUM >= 160000
#include "catalog/pg_proc.h"
#include "varatt.h"
#define hp_function_aclcheck(function, role, mode)                             \
	object_aclcheck(ProcedureRelationId, function, role, mode)
#else
#define hp_function_aclcheck pg_proc_aclcheck
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#endif

/* Until 17, this setting let VACUUM remove rows that snapshots still saw. */
#if PG_VERSION_NUM < 170000
#define hp_old_snapshots_expire() (old_snapshot_threshold >= 0)
#else
#define hp_old_snapshots_expire() false
#endif

/* Before 18 these types borrow the hash functions of int4 and timestamp. */
#if PG_VERSION_NUM >= 180000
#define HP_IS_DATE_HASH(function) ((function) == F_HASHDATEEXTENDED)
#define HP_IS_TIMESTAMPTZ_HASH(function)                                       \
	((function) == F_TIMESTAMPTZ_HASH_EXTENDED)
#else
#define HP_IS_DATE_HASH(function) false
#define HP_IS_TIMESTAMPTZ_HASH(function) false
#endif

#if PG_VERSION_NUM >= 160000
#define HP_TUPLES_RETURNED(status) ((status)->counts.tuples_returned)
#else
#define HP_TUPLES_RETURNED(status) ((status)->t_counts.t_tuples_returned)
#endif

/*
 * Before 16 hashbpcharextended() hashes padding, if ICU is to ignore case,
 * say.
 */
#define HP_EXTENDED_HASH_SEES_PADDING (PG_VERSION_NUM < 160000)

/* Before 15 every custom scan had to project. */
#if PG_VERSION_NUM < 150000
#define CUSTOMPATH_SUPPORT_PROJECTION 0
#endif

/* Before 17 a custom join could not have conditions that name no column. */
#define HP_CUSTOM_JOINS_ARE_GATED (PG_VERSION_NUM >= 170000)
#if HP_CUSTOM_JOINS_ARE_GATED
#define hp_set_gating_clauses(path, clauses)                                   \
	((path)->custom_restrictinfo = (clauses))
#else
#define hp_set_gating_clauses(path, clauses) ((void) 0)
#endif

/* Does the search for a join order, which ends at "top", gather this join? */
#if PG_VERSION_NUM >= 160000
#define hp_search_gathers(root, rel, top)                                      \
	(!bms_equal((rel)->relids, (root)->all_query_rels))
#else
#define hp_search_gathers(root, rel, top) ((rel) != (top))
#endif

/* Before 18 a disabled node shows in the cost, and explain.h has everything. */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define hp_inherit_disabled_nodes(path, input)                                 \
	((path)->disabled_nodes += (input)->disabled_nodes)
#else
#define hp_inherit_disabled_nodes(path, input) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define hp_collation_is_c(collation)                                           \
	(pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define hp_collation_is_c(collation) lc_collate_is_c(collation)
#endif

#if PG_VERSION_NUM >= 160000
#define hp_group_clause(root) ((root)->processed_groupClause)
#else
#define hp_group_clause(root) ((root)->parse->groupClause)
#endif

/* From 18, what is above a GROUP BY refers to an RTE_GROUP. */
#if PG_VERSION_NUM >= 180000
#define hp_with_group_exprs(query, node)                                       \
	flatten_group_exprs(NULL, query, (Node *) (node))
#else
#define hp_with_group_exprs(query, node) ((Node *) (node))
#endif

/* What goes with a range table to another query. */
#if PG_VERSION_NUM >= 180000
#define hp_hand_over_range_table(from, to)                                     \
	((to)->hasGroupRTE = (from)->hasGroupRTE, (from)->hasGroupRTE = false,     \
	 (to)->rteperminfos = (from)->rteperminfos, (from)->rteperminfos = NIL)
#elif PG_VERSION_NUM >= 160000
#define hp_hand_over_range_table(from, to)                                     \
	((to)->rteperminfos = (from)->rteperminfos, (from)->rteperminfos = NIL)
#else
#define hp_hand_over_range_table(from, to) ((void) 0)
#endif

/* For a copy of a query's table, which is the only one of another. */
#if PG_VERSION_NUM >= 160000
#define hp_copy_permissions(from, rte, to)                                     \
	((to)->rteperminfos = list_make1(                                          \
		 copyObject(getRTEPermissionInfo((from)->rteperminfos, rte))),         \
	 (rte)->perminfoindex = 1)
#else
#define hp_copy_permissions(from, rte, to) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define HP_COMPARE_LESS COMPARE_LT
#else
#define HP_COMPARE_LESS BTLessStrategyNumber
#endif

#if PG_VERSION_NUM < 170000
#define DAYS_PER_WEEK 7
#endif

/* Routed inserts, and DDL on partitions */
#if PG_VERSION_NUM >= 160000
#define hp_owns_relation(relid, role)                                          \
	object_ownercheck(RelationRelationId, relid, role)
#define hp_attribute_map(from, to) build_attrmap_by_name(from, to, false)
#define hp_attribute_map_if_needed(from, to)                                   \
	build_attrmap_by_name_if_req(from, to, false)
#define hp_root_to_leaf_map(leaf, executor)                                    \
	ExecGetRootToChildMap(leaf, executor)
#define hp_insert_index_entries(table, row, executor)                          \
	ExecInsertIndexTuples(table, row, executor, false, false, NULL, NIL, false)
#else
#define hp_owns_relation(relid, role) pg_class_ownercheck(relid, role)
#define hp_attribute_map(from, to) build_attrmap_by_name(from, to)
#define hp_attribute_map_if_needed(from, to)                                   \
	build_attrmap_by_name_if_req(from, to)
#define hp_root_to_leaf_map(leaf, executor) ((leaf)->ri_RootToPartitionMap)
#define hp_insert_index_entries(table, row, executor)                          \
	ExecInsertIndexTuples(table, row, executor, false, false, NULL, NIL)
#endif

#if PG_VERSION_NUM >= 150000
#define hp_bound_conditions(parent, bound)                                     \
	get_qual_from_partbound(parent, bound)
#define hp_schema_publications(schema) GetSchemaPublications(schema)
#else
#define hp_bound_conditions(parent, bound)                                     \
	get_qual_from_partbound(NULL, parent, bound)
#define hp_schema_publications(schema) NIL
#endif

#if PG_VERSION_NUM >= 180000
#define hp_has_returning(statement) ((statement)->returningClause != NULL)
#define hp_set_enforced(constraint) ((constraint)->is_enforced = true)
#else
#define hp_has_returning(statement) ((statement)->returningList != NIL)
#define hp_set_enforced(constraint) ((void) 0)
#endif

/* Some minor releases keep a column's version among its options. */
#define HP_RESERVED_COLUMN_OPTION "pg_attver"

#endif /* HASHPART_COMPAT_H */
