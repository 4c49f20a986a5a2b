/*
 * function.c
 *		hashpart_join(): the positions at which two arrays of keys match.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "sql/arguments.h"
#include "sql/common_rows.h"
#include "sql/result.h"
#include "join/function.h"
#include "join/pairs.h"

/* The stored columns.  The key is stored only if it has to be compared. */
#define POSITION_COLUMN 0
#define KEY_COLUMN 1

#define BATCHES_FOR_EACH_INPUT 4
#define MAX_BATCH_PAIRS (1024 * 1024)

typedef struct Equality
{
	FmgrInfo *function;
	Oid collation;
	MemoryContext context;
} Equality;

/* One column of the result's next row. */
typedef struct Positions
{
	HpSide side;
	bool is_wanted;
	Datum *values;
	bool *nulls;
} Positions;

/*
 * Callers give each batch to hashpart_take(), which reads all of its source.
 * That is linear only if batches grow with the arrays.
 */
int
hp_pairs_in_a_batch(int keys)
{
	return Max(HP_JOIN_ROW_PAIRS,
			   Min(keys / BATCHES_FOR_EACH_INPUT, MAX_BATCH_PAIRS));
}

/* Drop a word from the end of a list, unless it is the only one. */
static List *
without_last(List *words, const char *word)
{
	return list_length(words) > 1 && pg_strcasecmp(llast(words), word) == 0 ?
			   list_delete_last(words) :
			   words;
}

/* As in SQL, "left", "LEFT JOIN" and "left outer join" are one kind. */
static HpJoinKind
parse_kind(const char *name)
{
	char *rest = pstrdup(name);
	List *words = NIL;
	char *word;

	while ((word = strtok_r(rest, " \t\n\r", &rest)) != NULL)
		words = lappend(words, word);
	words = without_last(words, "join");

	for (HpJoinKind kind = HP_INNER_JOIN; kind <= HP_ANTI_JOIN; kind++)
	{
		if (words == NIL ||
			pg_strcasecmp(linitial(words), hp_join_rules[kind].name) != 0)
			continue;
		if (kind == HP_LEFT_JOIN || kind == HP_RIGHT_JOIN ||
			kind == HP_FULL_JOIN)
			words = without_last(words, "outer");
		if (list_length(words) == 1)
			return kind;
	}

	ereport(
		ERROR,
		(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		 errmsg("unknown kind of join \"%s\"", name),
		 errhint(
			 "Use \"inner\", \"left\", \"right\", \"full\", \"semi\" or \"anti\".")));
	pg_unreachable();
}

static bool
keys_are_equal(void *arg, HpBatch *const *rows, uint32 probe_row,
			   uint32 build_row)
{
	Equality *equality = arg;
	MemoryContext caller = MemoryContextSwitchTo(equality->context);
	Datum result = FunctionCall2Coll(
		equality->function, equality->collation,
		hp_batch_value(rows[HP_PROBE], KEY_COLUMN, probe_row),
		hp_batch_value(rows[HP_BUILD], KEY_COLUMN, build_row));

	MemoryContextSwitchTo(caller);
	MemoryContextReset(equality->context);
	CHECK_FOR_INTERRUPTS();
	return DatumGetBool(result);
}

static Equality *
make_equality(TypeCacheEntry *type, Oid collation)
{
	Equality *equality = palloc(sizeof(Equality));

	equality->function = &type->eq_opr_finfo;
	equality->collation = collation;
	equality->context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart comparing", ALLOCSET_DEFAULT_SIZES);
	return equality;
}

/* The hash function of a type whose usual equality agrees with it. */
static Oid
joinable_hash(Oid type, Oid collation, const char *what)
{
	HpKey *key = hp_key_create(HP_HASH_MIX64, 1);
	TypeCacheEntry *entry = lookup_type_cache(
		getBaseType(type), TYPECACHE_EQ_OPR | TYPECACHE_HASH_OPFAMILY);

	hp_key_set_class(key, 0, type, collation, InvalidOid, what);
	if (!op_in_opfamily(entry->eq_opr, entry->hash_opf))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
			errmsg("cannot join %s of type %s", what, format_type_be(type)),
			errdetail(
				"The type's equality operator is not that of its default hash operator class."));
	return key->columns[0].extended_hash.fn_oid;
}

/* Anonymous rows are first made to be of one type, and then hashed whole. */
static Oid
prepare_keys(ArrayType **arrays, Oid collation)
{
	TupleDesc row;

	if (ARR_ELEMTYPE(arrays[0]) != RECORDOID &&
		ARR_ELEMTYPE(arrays[1]) != RECORDOID)
		return joinable_hash(ARR_ELEMTYPE(arrays[0]), collation, "keys");

	row = hp_make_rows_common(arrays, HP_NUM_SIDES);
	for (int i = 0; i < row->natts; i++)
		joinable_hash(TupleDescAttr(row, i)->atttypid,
					  TupleDescAttr(row, i)->attcollation,
					  psprintf("key column %d", i + 1));
	return F_HASH_RECORD_EXTENDED;
}

/* Set the join's inputs, estimate and test. */
static void
describe_sides(HpJoin *join, ArrayType **arrays, Oid collation)
{
	/* As hp_array_source() numbers them. */
	static const int key_field = 0;
	static const int stored_fields[] = {
		[POSITION_COLUMN] = 1, [KEY_COLUMN] = 0};

	Oid function = prepare_keys(arrays, collation);
	TypeCacheEntry *type =
		lookup_type_cache(ARR_ELEMTYPE(arrays[0]), TYPECACHE_EQ_OPR_FINFO);
	HpKey *key = hp_key_create(HP_HASH_MIX64, 1);
	TupleDesc fields = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(fields, 1, "key", type->type_id, -1, 0);
	TupleDescInitEntry(fields, 2, "position", INT4OID, -1, 0);

	hp_key_set_function(key, 0, hp_join_hash_function(function), collation);
	if (!hp_join_hash_is_exact(key, key, type->eq_opr))
	{
		join->test = keys_are_equal;
		join->test_arg = make_equality(type, collation);
	}

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		int rows = hp_array_length(arrays[side]);
		double key_bytes = join->test ? ARR_SIZE(arrays[side]) / (rows + 1) : 0;

		join->inputs[side] =
			hp_input_create(fields, key, hp_join_key_use(join->rule, side),
							&key_field, join->test ? 2 : 1, stored_fields);
		join->estimate.rows[side] = rows;
		join->estimate.row_bytes[side] =
			hp_join_row_bytes(sizeof(int32) + key_bytes);
	}
}

static void
read_sides(HpJoin *join, ArrayType *const *arrays)
{
	hp_join_begin_alone(join);
	join->store = hp_store_create(join->call, join->work->budget);
	for (int side = 0; side < HP_NUM_SIDES; side++)
		hp_join_read_side(join, side,
						  hp_array_source(join->inputs[side], arrays[side]));
	hp_store_publish(join->store);
}

static void
add_positions(Positions *column, int first, const HpPairs *pairs)
{
	const HpBatch *rows = pairs->rows[column->side];
	const uint32 *row = pairs->row[column->side];
	const int32 *positions;

	memset(column->nulls + first, rows == NULL, pairs->count);
	if (rows == NULL)
		return;
	positions = (const int32 *) rows->columns[POSITION_COLUMN].entries;
	for (uint32 i = 0; i < pairs->count; i++)
		column->values[first + i] = Int32GetDatum(positions[row[i]]);
}

static void
put_row(ReturnSetInfo *result, Positions *columns, int count)
{
	Datum arrays[HP_NUM_SIDES] = {0};
	bool nulls[HP_NUM_SIDES];
	int lower_bound = 1;

	for (int i = 0; i < HP_NUM_SIDES; i++)
	{
		nulls[i] = !columns[i].is_wanted;
		if (!nulls[i])
			arrays[i] = PointerGetDatum(construct_md_array(
				columns[i].values, columns[i].nulls, 1, &count, &lower_bound,
				INT4OID, sizeof(int32), true, TYPALIGN_INT));
	}
	hp_result_put(result, arrays, nulls);
	for (int i = 0; i < HP_NUM_SIDES; i++)
		if (!nulls[i])
			pfree(DatumGetPointer(arrays[i]));
}

static void
put_rows(ReturnSetInfo *result, const HpJoin *join, Positions *columns,
		 int capacity)
{
	HpJoiner *joiner = hp_joiner_create(join, HP_MAX_PAIRS);
	const HpPairs *pairs;
	int count = 0;

	for (int i = 0; i < HP_NUM_SIDES; i++)
	{
		columns[i].values = palloc(capacity * sizeof(Datum));
		columns[i].nulls = palloc(capacity * sizeof(bool));
	}
	while ((pairs = hp_joiner_next(joiner)) != NULL)
	{
		if (count + pairs->count > capacity)
		{
			put_row(result, columns, count);
			count = 0;
		}
		for (int i = 0; i < HP_NUM_SIDES; i++)
			add_positions(&columns[i], count, pairs);
		count += (int) pairs->count;
	}
	if (count > 0)
		put_row(result, columns, count);
}

PG_FUNCTION_INFO_V1(hashpart_join);

Datum
hashpart_join(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = hp_result_begin(fcinfo);
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart_join", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	ArrayType *left = hp_arg_array(fcinfo, 0, "left_keys");
	ArrayType *right = hp_arg_array(fcinfo, 1, "right_keys");
	HpJoinKind kind =
		parse_kind(TextDatumGetCString(hp_arg_not_null(fcinfo, 2, "kind")));
	bool builds_left = hp_array_length(left) < hp_array_length(right);
	Positions columns[HP_NUM_SIDES];
	ArrayType *arrays[HP_NUM_SIDES];
	HpJoin join = {
		.rule =
			&hp_join_rules[builds_left ? hp_join_rules[kind].mirror : kind]};

	columns[0].side = builds_left ? HP_BUILD : HP_PROBE;
	columns[0].is_wanted = true;
	columns[1].side = builds_left ? HP_PROBE : HP_BUILD;
	columns[1].is_wanted = kind != HP_SEMI_JOIN && kind != HP_ANTI_JOIN;
	arrays[columns[0].side] = left;
	arrays[columns[1].side] = right;

	describe_sides(&join, arrays, PG_GET_COLLATION());
	read_sides(&join, arrays);
	put_rows(result, &join, columns,
			 hp_pairs_in_a_batch(hp_array_length(arrays[HP_PROBE])));
	hp_store_close(join.store);
	hp_call_end(join.call);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return (Datum) 0;
}
