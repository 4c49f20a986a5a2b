/*
 * walk.cu
 *		The kernel in which each thread follows a leg's instructions.
 */
#include "cuda/program/walk.cuh"

namespace hashpart::program
{

/* The words of each register for a block's threads, and then their marks. */
/* NOLINTNEXTLINE(readability-redundant-declaration): only when emulated */
extern __shared__ int64_t register_file[];

namespace
{

constexpr uint32_t MAX_BLOCK_THREADS = 128;

/*
 * A kernel's outcome is lines of counters, each in a cache line of its own.
 * After the first, each has some blocks' rows by the steps that they came to.
 */
constexpr uint32_t LINE_COUNTERS = 32;
constexpr uint32_t TALLIES = 32;

enum Counter
{
	ROWS_ADDED,
	HAS_FAULT
};

/* A thread and its row. */
struct Walker
{
	const Walk &walk;
	uint32_t *outcome;
	int64_t *words;
	uint8_t *marks;
	InputRow input_row = {};
	int64_t *new_row = nullptr;

	__device__ HpCell get(uint32_t number) const
	{
		return hp_cell(words[number * blockDim.x], marks[number * blockDim.x]);
	}

	__device__ void set(uint32_t number, HpCell cell) const
	{
		words[number * blockDim.x] = cell.word;
		marks[number * blockDim.x] = cell.marks;
	}

	/* For a value that a step or a sink uses. */
	__device__ HpCell sound(HpCell cell) const
	{
		if (cell.marks & HP_MARK_FAULT)
			post<uint32_t>(&outcome[HAS_FAULT], true);
		return cell;
	}

	__device__ bool holds(HpCell cell) const
	{
		return sound(cell).marks == 0 && (cell.word & 1);
	}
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
	if (!is_row(position))
		return hp_cell(0, HP_MARK_NULL);

	const int64_t *row = row_at(in, position);

	return hp_cell(row[in.a], in.b == NO_BIT ?
								  0 :
								  row[in.b >> 6] >> (in.b & 63) & HP_MARK_NULL);
}

__device__ inline int64_t
find_pair(Shares shares, const uint32_t *members, uint64_t pair)
{
	const Share *share = shares.list;

	for (uint32_t count = shares.count; count > 1; count -= count / 2)
		share += share[count / 2].first_pair <= pair ? count / 2 : 0;
	return int64_t{share->parked_row} << 32 |
		   members[share->first_member + (pair - share->first_pair)];
}

__device__ __forceinline__ HpCell
apply_strict(HpOperator op, const Walker &self, const Instruction &in, HpCell x,
			 HpCell y)
{
	bool fault;
	int64_t word =
		hp_apply_strict(op, x.word, y.word, in.a, in.b, self.walk.pool, &fault);
	uint8_t marks = x.marks | y.marks;

	return hp_cell(word, fault && marks == 0 ? HP_MARK_FAULT : marks);
}

#define STRICT_CASE(name, signature, value)                                    \
	case HP_OP_##name:                                                         \
		return apply_strict(HP_OP_##name, self, in, x, y);

#define LOGICAL_CASE(name, signature, value)                                   \
	case HP_OP_##name:                                                         \
		return hp_apply_logical(HP_OP_##name, x, y, self.get(in.arguments[2]));

__device__ __forceinline__ HpCell
compute(const Walker &self, const Instruction &in, HpCell x, HpCell y)
{
	const Walk &walk = self.walk;

	switch (in.op)
	{
		HP_STRICT_OPERATORS(STRICT_CASE)
		HP_LOGICAL_OPERATORS(LOGICAL_CASE)
		case HP_OP_CONSTANT:
			return hp_cell(in.a, 0);
		case HP_OP_NULL:
			return hp_cell(0, HP_MARK_NULL);
		case HP_OP_FIELD:
			return read_field(in, x);
		case HP_OP_HAS_ROW:
			return hp_cell(is_row(x), 0);
		case OP_ITEM:
			return hp_cell(walk.first_item + thread_number(), 0);
		case OP_PAIR:
			return hp_cell(find_pair(walk.shares,
									 static_cast<const uint32_t *>(in.memory),
									 x.word),
						   0);
		case OP_FIND:
			return hp_cell(
				static_cast<const Search *>(in.memory)->find(self.sound(x)), 0);
		case OP_VERIFY:
			return hp_cell(is_row(x) && self.holds(y) ? x.word : NO_ROW, 0);
		case OP_IS_IN_PART:
			return hp_cell(hp_part_of(self.sound(x), in.a, in.width) == in.b,
						   0);
		default:
			return read_column(walk.input, self.input_row,
							   static_cast<HpOperator>(in.op), in.a, in.b);
	}
}

__device__ __forceinline__ void
place_row(Walker &self, uint32_t first_zero)
{
	const Walk &walk = self.walk;

	self.new_row = walk.new_rows +
				   size_t{take_place(&self.outcome[ROWS_ADDED])} * walk.width;
	for (uint32_t word = first_zero; word < walk.width; word++)
		self.new_row[word] = 0;
}

__device__ inline void
store_field(int64_t *row, const Instruction &in, HpCell value)
{
	if (row == nullptr)
		return;
	row[in.a] = value.word;
	if (in.b != NO_BIT && (value.marks & HP_MARK_NULL))
		row[in.b >> 6] |= uint64_t{1} << (in.b & 63);
}

__device__ __forceinline__ void
add_to_group(const Walker &self, const Instruction *outputs)
{
	auto values = [&](uint32_t field)
	{ return self.get(outputs[field].arguments[0]); };

	if (self.walk.groups.take(values, &self.outcome[ROWS_ADDED]))
		post<uint32_t>(&self.outcome[HAS_FAULT], true);
}

/* Follow an instruction that has no value.  False if the thread ends. */
__device__ __forceinline__ bool
act(Walker &self, const Instruction &in, const Instruction *next, HpCell x,
	HpCell y)
{
	switch (in.op)
	{
		case OP_LOCATE:
			self.input_row = locate(self.walk.input, x.word);
			return true;
		case OP_KEEP:
			return self.holds(x);
		case OP_KEEP_ROW:
			return is_row(x) == (in.a != 0);
		case OP_NOTE:
			if (is_row(x) && peek(row_at(in, x) + in.a) == NO_ROW)
				post(row_at(in, x) + in.a, y.word);
			return true;
		case OP_PLACE:
			if (!in.b || x.marks == 0)
				place_row(self, in.a);
			return true;
		case OP_STORE:
			store_field(self.new_row, in, self.sound(x));
			return true;
		case OP_GROUP:
			add_to_group(self, next);
			return false;
		default:
			return false;
	}
}

/* Returns how many steps the row came to. */
__device__ __forceinline__ uint32_t
follow(Walker &self)
{
	for (const Instruction *next = self.walk.instructions;;)
	{
		const Instruction in = *next++;
		HpCell x = self.get(in.arguments[0]);
		HpCell y = self.get(in.arguments[1]);

		if (in.op < OP_LOCATE)
			self.set(in.result, compute(self, in, x, y));
		else if (!act(self, in, next, x, y))
			return in.steps;
	}
}

__global__ void
__launch_bounds__(MAX_BLOCK_THREADS)
	walk_rows(const __grid_constant__ Walk walk, uint32_t *outcome,
			  uint32_t tally_size)
{
	if (thread_number() >= walk.nitems)
		return;

	uint8_t *marks = reinterpret_cast<uint8_t *>(register_file +
												 walk.nregisters * blockDim.x);
	Walker self = {walk, outcome, register_file + threadIdx.x,
				   marks + threadIdx.x};
	uint32_t steps = follow(self);
	cg::coalesced_group alike =
		cg::labeled_partition(cg::coalesced_threads(), steps);

	if (alike.thread_rank() == 0)
		fetch_add<uint32_t>(
			&outcome[LINE_COUNTERS + blockIdx.x % TALLIES * tally_size + steps],
			alike.size());
}

} // namespace

uint32_t
run_walk(Machine &machine, const Walk &walk, uint32_t first_step)
{
	uint32_t nsteps = machine.stage.header.nsteps;
	uint32_t tally_size = ((nsteps + 1) / LINE_COUNTERS + 1) * LINE_COUNTERS;
	Array<uint32_t> counters =
		zeroes<uint32_t>(machine.table, LINE_COUNTERS + TALLIES * tally_size);
	size_t thread_bytes = walk.nregisters * REGISTER_BYTES;
	uint32_t threads = MAX_BLOCK_THREADS;
	uint64_t rows = 0;

	while (threads * thread_bytes > SHARED_MEMORY_BYTES)
		threads /= 2;
	launch(walk_rows, walk.nitems, threads, threads * thread_bytes, walk,
		   counters.data(), tally_size);

	std::vector<uint32_t> outcome = counters.download();

	if (outcome[HAS_FAULT])
		stop(machine.table, HP_VERDICT_FAULT);
	for (uint32_t steps = nsteps + 1; steps > first_step; steps--)
	{
		for (uint32_t tally = 0; tally < TALLIES; tally++)
			rows += outcome[LINE_COUNTERS + tally * tally_size + steps];
		machine.table->figures->rows[steps - 1] += rows;
	}
	return outcome[ROWS_ADDED];
}

} // namespace hashpart::program
