/*
 * walker.cuh
 *		What a warp does to its tile for each instruction.
 */
#ifndef HASHPART_PROGRAM_WALKER_CUH
#define HASHPART_PROGRAM_WALKER_CUH

#include "cuda/program/totals.cuh"
#include "cuda/program/walk.cuh"

namespace hashpart::program
{

/* What a kernel's warps share, and the host reads when they have ended. */
struct Outcome
{
	uint32_t items_claimed;
	uint32_t rows_ended[HP_MAX_STEPS + 2]; /* by the steps that they came to */
	uint32_t rows_added;
	uint32_t has_fault;
	KeyRange keys;
};

__device__ inline bool
is_row(HpCell position)
{
	return position.marks == 0 && position.word != NO_ROW;
}

__device__ inline int64_t *
row_at(const Instruction &in, HpCell position)
{
	return static_cast<int64_t *>(in.memory) + position.word * in.width;
}

__device__ inline HpCell
read_field(const Instruction &in, HpCell position)
{
	bool is_there = is_row(position);
	int64_t word = is_there ? row_at(in, position)[in.a] : 0;
	int64_t nulls =
		is_there && in.b != NO_BIT ? row_at(in, position)[in.b >> 6] : 0;

	return hp_cell(word, is_there ? nulls >> (in.b & 63) & HP_MARK_NULL :
									HP_MARK_NULL);
}

/* The last of so many shares that starts at or before a pair. */
__device__ inline const Share *
find_share(const Share *share, uint32_t count, uint64_t pair)
{
	for (; count > 1; count -= count / 2)
		share += share[count / 2].first_pair <= pair ? count / 2 : 0;
	return share;
}

#define STRICT_CASE(name, signature, value)                                    \
	case HP_OP_##name:                                                         \
		return apply_strict<HP_OP_##name, sizeof(signature) == sizeof("ww")>();

#define LOGICAL_CASE(name, signature, value)                                   \
	case HP_OP_##name:                                                         \
		return apply_logical<HP_OP_##name>();

#define ROLE_CASE(role)                                                        \
	case role:                                                                 \
		return accumulate<role>();

struct Walker
{
	const Walk &walk;
	Outcome *outcome;
	Tile tile;
	Totals totals;
	uint32_t *rows_ended;

	uint64_t first_item = 0; /* of the tile */
	InputRow first_row = {}; /* if the items are the input's rows */
	Instruction in = {};
	const Instruction *next = nullptr;

	/* These are a lane's own. */
	bool has_fault = false;
	KeyRange keys = {};

	__device__ __forceinline__ void follow_instructions()
	{
		for (next = walk.instructions; tile.size() > 0;)
		{
			in = *next++;
			follow();
		}
	}

  private:
	__device__ Register argument(int number) const
	{
		return tile.at(in.arguments[number]);
	}

	__device__ Register result() const { return tile.at(in.result); }

	/* For a value that a step or a sink uses. */
	__device__ HpCell sound(HpCell cell)
	{
		has_fault |= cell.marks >= HP_MARK_FAULT;
		return cell;
	}

	__device__ bool holds(HpCell cell)
	{
		return (sound(cell).marks == 0) & cell.word & 1;
	}

	/* The result is a function of the first two arguments. */
	template <typename Function>
	__device__ __forceinline__ void apply(const Function &function)
	{
		Register x = argument(0);
		Register y = argument(1);

		tile.fill(result(),
				  [&](uint32_t row) { return function(x[row], y[row]); });
	}

	template <HpOperator op, bool is_unary>
	__device__ __forceinline__ void apply_strict()
	{
		apply(
			[&](HpCell x, HpCell y)
			{
				bool fault;
				int64_t word = hp_apply_strict(op, x.word, y.word, in.a, in.b,
											   walk.pool, &fault);
				uint8_t marks = x.marks | (is_unary ? 0 : y.marks);

				return hp_cell(word,
							   fault && marks == 0 ? HP_MARK_FAULT : marks);
			});
	}

	template <HpOperator op>
	__device__ __forceinline__ void apply_logical()
	{
		Register x = argument(0);
		Register y = argument(1);
		Register z = argument(2);

		tile.fill(result(), [&](uint32_t row)
				  { return hp_apply_logical(op, x[row], y[row], z[row]); });
	}

	__device__ __forceinline__ void read_input()
	{
		HpOperator op = static_cast<HpOperator>(in.op);
		Register places = argument(0);

		if (walk.takes_input)
		{
			PlainColumn column(walk.input, first_row.segment, op, in.a, in.b);

			if (column.is_plain)
				return tile.gather(result(), [&](uint32_t row)
								   { return column[first_row.number + row]; });
		}
		tile.fill(
			result(),
			[&](uint32_t row)
			{
				InputRow place = {first_row.segment, first_row.number + row};

				if (!walk.takes_input)
					place = from_word<InputRow>(places.words[row]);
				return read_column(walk.input, place, op, in.a, in.b);
			});
	}

	__device__ __forceinline__ void read_fields()
	{
		Register x = argument(0);

		tile.gather(result(),
					[&](uint32_t row) { return read_field(in, x[row]); });
	}

	/* No share is empty, so a tile's pairs are in as many at most. */
	__device__ __forceinline__ void find_pairs()
	{
		const auto *members = static_cast<const uint32_t *>(in.memory);
		const Share *first =
			find_share(walk.shares.list, walk.shares.count, first_item);
		uint32_t count = walk.shares.list + walk.shares.count - first;

		tile.fill(
			result(),
			[&](uint32_t row)
			{
				uint64_t pair = first_item + row;
				Share share =
					*find_share(first, row < count ? row + 1 : count, pair);

				return hp_cell(
					int64_t{share.parked_row} << 32 |
						members[share.first_member + (pair - share.first_pair)],
					0);
			});
	}

	__device__ __forceinline__ void find_leaders()
	{
		const Search search = *static_cast<const Search *>(in.memory);
		Register x = argument(0);

		if (search.is_hashed)
			tile.fill(result(), [&](uint32_t row)
					  { return hp_cell(search.find(sound(x[row])), 0); });
		else
			tile.gather(result(), [&](uint32_t row)
						{ return hp_cell(search.first(sound(x[row])), 0); });
	}

	__device__ __forceinline__ void find_groups()
	{
		const Instruction *fields = next;

		next += walk.groups.nkeys;
		tile.each_in_step(
			[&](uint32_t row, bool is_there)
			{
				auto key = [&](uint32_t field)
				{ return tile.at(fields[field].arguments[0])[row]; };
				uint32_t group = NO_GROUP;

				if (is_there &&
					!walk.groups.find(key, &outcome->rows_added, &group))
					has_fault = true;

				Membership member = totals.join(group);

				if (is_there)
					result().words[row] = to_word(member);
			});
	}

	template <HpRole role>
	__device__ __forceinline__ void accumulate()
	{
		Register members = argument(0);
		Register values = argument(1);

		tile.each_in_step(
			[&](uint32_t row, bool is_there)
			{
				Membership member = {NO_GROUP, 0};
				HpCell value = hp_cell(0, HP_MARK_NULL);

				if (is_there)
				{
					member = from_word<Membership>(members.words[row]);
					value = sound(values[row]);
				}
				has_fault |= totals.add(role, in.a, member, value);
			});
	}

	__device__ __forceinline__ void accumulate_by_role()
	{
		switch (in.b)
		{
			ROLE_CASE(HP_ROLE_COUNT)
			ROLE_CASE(HP_ROLE_SUM)
			ROLE_CASE(HP_ROLE_WIDE_SUM)
			ROLE_CASE(HP_ROLE_FLOAT_SUM)
			ROLE_CASE(HP_ROLE_MIN)
			ROLE_CASE(HP_ROLE_MAX)
			ROLE_CASE(HP_ROLE_ANY)
			default:
				Register values = argument(1);

				tile.each([&](uint32_t row) { sound(values[row]); });
		}
	}

	template <typename Test>
	__device__ __forceinline__ void keep(const Test &test)
	{
		Register x = argument(0);
		uint32_t before = tile.size();

		tile.keep([&](uint32_t row) { return test(x[row]); });
		if (lane() == 0)
			rows_ended[in.steps] += before - tile.size();
	}

	__device__ __forceinline__ void end_rows()
	{
		if (lane() == 0)
			rows_ended[in.steps] += tile.size();
		tile.begin(0);
	}

	__device__ __forceinline__ void note_matches()
	{
		Register x = argument(0);
		Register y = argument(1);

		tile.each(
			[&](uint32_t row)
			{
				if (is_row(x[row]) && peek(row_at(in, x[row]) + in.a) == NO_ROW)
					post(row_at(in, x[row]) + in.a, y.words[row]);
			});
	}

	/* One atomic serves the whole tile. */
	__device__ __forceinline__ void place_rows()
	{
		Register x = argument(0);
		uint32_t count = 0;
		uint32_t place = 0;
		auto is_added = [&](uint32_t row, bool is_there)
		{ return is_there && (!in.b || x.marks[row] == 0); };

		tile.each_in_step(
			[&](uint32_t row, bool is_there) {
				count +=
					__popc(__ballot_sync(ALL_LANES, is_added(row, is_there)));
			});
		if (lane() == 0)
			place = fetch_add(&outcome->rows_added, count);
		place = __shfl_sync(ALL_LANES, place, 0);

		tile.each_in_step(
			[&](uint32_t row, bool is_there)
			{
				bool gets_place = is_added(row, is_there);
				uint32_t placed = __ballot_sync(ALL_LANES, gets_place);
				int64_t own = place + rank_among(placed);

				for (uint32_t word = in.a; gets_place && word < walk.width;
					 word++)
					walk.new_rows[own * walk.width + word] = 0;
				if (is_there)
					result().set(row, hp_cell(gets_place ? own : NO_ROW, 0));
				place += __popc(placed);
			});
	}

	__device__ __forceinline__ void store_fields()
	{
		Register places = argument(0);
		Register values = argument(1);

		tile.each(
			[&](uint32_t row)
			{
				HpCell value = sound(values[row]);

				if (places.words[row] == NO_ROW)
					return;

				int64_t *words = walk.new_rows + places.words[row] * walk.width;

				words[in.a] = value.word;
				if (in.b != NO_BIT && (value.marks & HP_MARK_NULL))
					words[in.b >> 6] |= uint64_t{1} << (in.b & 63);
			});
	}

	__device__ __forceinline__ void note_keys()
	{
		Register x = argument(0);

		tile.each(
			[&](uint32_t row)
			{
				if (x.marks[row] == 0)
					keys.take_in({x.words[row], x.words[row]});
			});
	}

	__device__ __forceinline__ void follow()
	{
		switch (in.op)
		{
			HP_STRICT_OPERATORS(STRICT_CASE)
			HP_LOGICAL_OPERATORS(LOGICAL_CASE)
			case HP_OP_CONSTANT:
			case HP_OP_NULL:
				return tile.fill(result(),
								 [&](uint32_t) {
									 return hp_cell(in.a, in.op == HP_OP_NULL ?
															  HP_MARK_NULL :
															  0);
								 });
			case HP_OP_FIELD:
				return read_fields();
			case HP_OP_HAS_ROW:
				return apply([](HpCell x, HpCell)
							 { return hp_cell(is_row(x), 0); });
			case OP_ITEM:
				return tile.fill(result(), [&](uint32_t row)
								 { return hp_cell(first_item + row, 0); });
			case OP_PAIR:
				return find_pairs();
			case OP_LOCATE:
				return apply(
					[&](HpCell x, HpCell) {
						return hp_cell(to_word(locate(walk.input, x.word)), 0);
					});
			case OP_FIND:
				return find_leaders();
			case OP_VERIFY:
				return apply(
					[&](HpCell x, HpCell y) {
						return hp_cell(is_row(x) && holds(y) ? x.word : NO_ROW,
									   0);
					});
			case OP_IS_IN_PART:
				return apply(
					[&](HpCell x, HpCell) {
						return hp_cell(
							hp_part_of(sound(x), in.a, in.width) == in.b, 0);
					});
			case OP_PLACE:
				return place_rows();
			case OP_GROUP:
				return find_groups();
			case OP_KEEP:
				return keep([&](HpCell x) { return holds(x); });
			case OP_KEEP_ROW:
				return keep([&](HpCell x) { return is_row(x) == (in.a != 0); });
			case OP_NOTE:
				return note_matches();
			case OP_STORE:
				return store_fields();
			case OP_NOTE_KEY:
				return note_keys();
			case OP_ACCUMULATE:
				return accumulate_by_role();
			case OP_END:
				return end_rows();
			default:
				return read_input();
		}
	}
};

#undef STRICT_CASE
#undef LOGICAL_CASE
#undef ROLE_CASE

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_WALKER_CUH */
