/*
 * function.c
 *		hashpart_join(): the positions at which two arrays of keys match.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "sql/arguments.h"
#include "sql/result.h"
#include "join/pairs.h"

/* The stored columns.  The key is stored only if it has to be compared. */
#define POSITION_COLUMN 0
#define KEY_COLUMN 1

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
	Datum values[HP_JOIN_ROW_PAIRS];
	bool nulls[HP_JOIN_ROW_PAIRS];
} Positions;

static HpJoinKind
parse_kind(const char *name)
{
	for (HpJoinKind kind = HP_INNER_JOIN; kind <= HP_ANTI_JOIN; kind++)
		if (pg_strcasecmp(name, hp_join_rules[kind].name) == 0)
			return kind;

	ereport(
		ERROR,
		(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		 errmsg("unknown kind of join \"%s\"", name),
		 errhint(
			 "Use \"inner\", \"left\", \"right\", \"full\", \"semi\" or \"anti\".")));
	pg_unreachable();
}

static int
count_keys(ArrayType *array)
{
	return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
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

	if (!OidIsValid(type->eq_opr))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("could not identify an equality operator for type %s",
						format_type_be(type->type_id))));
	equality->function = &type->eq_opr_finfo;
	equality->collation = collation;
	equality->context = AllocSetContextCreate(
		CurrentMemoryContext, "hashpart comparing", ALLOCSET_DEFAULT_SIZES);
	return equality;
}

/* Set the join's inputs, estimate and test. */
static void
describe_sides(HpJoin *join, ArrayType *const *arrays, Oid collation)
{
	/* As hp_array_source() numbers them. */
	static const int key_field = 0;
	static const int stored_fields[] = {
		[POSITION_COLUMN] = 1, [KEY_COLUMN] = 0};

	TypeCacheEntry *type =
		lookup_type_cache(ARR_ELEMTYPE(arrays[0]), TYPECACHE_EQ_OPR_FINFO);
	HpKey *key = hp_key_create(HP_HASH_MIX64, 1);
	TupleDesc fields = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(fields, 1, "key", type->type_id, -1, 0);
	TupleDescInitEntry(fields, 2, "position", INT4OID, -1, 0);

	/* The first refuses what cannot be hashed; the second finds more words. */
	hp_key_set_type(key, 0, type->type_id, collation, "keys");
	hp_key_set_function(
		key, 0, hp_join_hash_function(key->columns[0].extended_hash.fn_oid),
		collation);
	if (!hp_join_hash_is_exact(key, key, type->eq_opr))
	{
		join->test = keys_are_equal;
		join->test_arg = make_equality(type, collation);
	}

	for (int side = 0; side < HP_NUM_SIDES; side++)
	{
		int rows = count_keys(arrays[side]);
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
put_rows(ReturnSetInfo *result, const HpJoin *join, Positions *columns)
{
	HpJoiner *joiner = hp_joiner_create(join, HP_MAX_PAIRS);
	const HpPairs *pairs;
	int count = 0;

	while ((pairs = hp_joiner_next(joiner)) != NULL)
	{
		if (count + pairs->count > HP_JOIN_ROW_PAIRS)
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
	bool builds_left = count_keys(left) < count_keys(right);
	Positions *columns = palloc(HP_NUM_SIDES * sizeof(Positions));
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
	put_rows(result, &join, columns);
	hp_store_close(join.store);
	hp_call_end(join.call);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return (Datum) 0;
}
