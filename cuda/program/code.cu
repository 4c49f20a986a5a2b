/*
 * code.cu
 *		Translate a leg of a stage into instructions.
 *
 * A term is evaluated where it is first needed, so a column is read only for
 * the rows that come so far.  At first each instruction's value is known by
 * the instruction's number.  Registers are then given out for as long as a
 * value has uses left.
 */
#include "cuda/program/code.cuh"

namespace hashpart::program
{
namespace
{

using Value = uint32_t;

constexpr Value NO_VALUE = UINT32_MAX;

struct Draft
{
	Instruction instruction;
	std::vector<Value> arguments;
};

class Translator
{
  public:
	Translator(const Machine &machine, const Leg &leg);

	Code translate();

  private:
	const Machine &machine;
	const HpStage &stage;
	const Leg &leg;

	Code code = {};
	std::vector<Draft> drafts;
	std::vector<Value> values;	  /* by term */
	std::vector<Value> positions; /* by source */
	std::vector<bool> is_read;	  /* by source */
	Value location = NO_VALUE;
	uint8_t steps = 0;

	Value emit(uint8_t op, std::vector<Value> arguments = {}, int64_t a = 0,
			   int64_t b = 0, void *memory = nullptr, uint32_t width = 0);
	Value position_in(uint32_t source);
	Value read_word(const Rows &rows, Value position, int64_t word,
					int64_t null_bit = NO_BIT);
	Value read_leaf(const HpTerm &term);
	Value evaluate(uint32_t number);
	Value find(const Machine &table, Value key);
	void note_match(uint32_t step);

	void park(uint32_t step, Value leader);
	void unpark(Value row);
	bool enter_pair(Value pair);
	void enter_parked_row(Value row);
	void enter_table_row(Value row);
	bool enter();
	bool join(uint32_t step);
	bool pass(uint32_t step);
	void store_row();
	void store_in_group();
	void assign_registers();
};

HpStepKind
kind_of(const HpStage &stage, uint32_t step)
{
	return static_cast<HpStepKind>(stage.steps[step].kind);
}

int64_t
null_bit_of(const HpStageHeader &header, int64_t field)
{
	return header.has_nulls ? int64_t{header.noutputs} * 64 + field : NO_BIT;
}

int64_t
null_bit_of_key(const Machine &machine)
{
	return machine.table->needs_null_keys ?
			   (int64_t{hp_row_words(&machine.stage.header)} + 1) * 64 :
			   NO_BIT;
}

Translator::Translator(const Machine &machine, const Leg &leg)
	: machine(machine), stage(machine.stage), leg(leg),
	  values(stage.header.nterms, NO_VALUE),
	  positions(stage.header.nsteps + 1, NO_VALUE),
	  is_read(stage.header.nsteps + 1)
{
	for (uint32_t i = 0; i < stage.header.nterms; i++)
	{
		const HpTerm &term = stage.terms[i];

		if (term.op == HP_OP_FIELD || term.op == HP_OP_HAS_ROW)
			is_read[term.b] = true;
		else if (hp_reads_input(static_cast<HpOperator>(term.op)))
			is_read[0] = true;
	}
}

Value
Translator::emit(uint8_t op, std::vector<Value> arguments, int64_t a, int64_t b,
				 void *memory, uint32_t width)
{
	assert(width <= UINT16_MAX);
	assert(std::count(arguments.begin(), arguments.end(), NO_VALUE) == 0);
	drafts.push_back(
		{{op, 0, {}, steps, static_cast<uint16_t>(width), a, b, memory},
		 std::move(arguments)});
	return drafts.size() - 1;
}

/* That of a source's row costs no register until it is needed. */
Value
Translator::position_in(uint32_t source)
{
	if (source == 0 && positions[0] == NO_VALUE &&
		leg.items == Items::SOURCE_ROWS)
		positions[0] = emit(OP_ITEM);
	return positions[source];
}

Value
Translator::read_word(const Rows &rows, Value position, int64_t word,
					  int64_t null_bit)
{
	return emit(HP_OP_FIELD, {position}, word, null_bit, rows.words.data(),
				rows.width);
}

Value
Translator::read_leaf(const HpTerm &term)
{
	bool reads_input = hp_reads_input(static_cast<HpOperator>(term.op));
	uint32_t source = reads_input ? 0 : term.b;

	if (term.op == HP_OP_CONSTANT || term.op == HP_OP_NULL)
		return emit(term.op, {}, term.op == HP_OP_NULL ? 0 : term.a);
	if (source < leg.first_source)
		return emit(HP_OP_NULL);
	if (term.op == HP_OP_PASSED)
		return emit(HP_OP_CONSTANT, {}, true);
	if (term.op == HP_OP_HAS_ROW)
		return emit(HP_OP_HAS_ROW, {position_in(source)});
	if (term.op == HP_OP_FIELD)
		return read_word(
			machine.source(source).rows, position_in(source), term.a,
			null_bit_of(machine.source(source).stage.header, term.a));

	if (leg.takes_input(stage))
		return emit(term.op, {}, term.a, term.b);
	if (location == NO_VALUE)
		location = emit(OP_LOCATE, {positions[0]});
	return emit(term.op, {location}, term.a, term.b);
}

Value
Translator::evaluate(uint32_t number)
{
	const HpTerm &term = stage.terms[number];
	HpOperator op = static_cast<HpOperator>(term.op);
	std::vector<Value> arguments(hp_arity(op));

	if (values[number] != NO_VALUE)
		return values[number];
	for (size_t i = 0; i < arguments.size(); i++)
		arguments[i] = evaluate(term.arguments[i]);
	return values[number] = hp_is_leaf(op) ?
								read_leaf(term) :
								emit(op, arguments, term.a, term.b);
}

Value
Translator::find(const Machine &table, Value key)
{
	return emit(OP_FIND, {key}, 0, 0, table.index.search.data());
}

void
Translator::note_match(uint32_t step)
{
	Value row = positions[step + 1];

	if (hp_step_has_epilogue(kind_of(stage, step)))
		emit(OP_NOTE, {row, row}, 0, 0, machine.scratch.matches[step].data(),
			 1);
}

void
Translator::park(uint32_t step, Value leader)
{
	uint32_t width = PARKED_POSITIONS;
	Value place = emit(OP_PLACE);

	emit(OP_STORE, {place, leader}, PARKED_LEADER, NO_BIT);
	emit(OP_STORE, {place, emit(HP_OP_CONSTANT, {}, NO_ROW)}, PARKED_MATCH,
		 NO_BIT);
	for (uint32_t source = leg.first_source; source <= step; source++)
		if (is_read[source])
			emit(OP_STORE, {place, position_in(source)}, width++, NO_BIT);
	drafts[place].instruction.a = width;

	code.ending = Ending::PARKED;
	code.parking_step = step;
	code.parked_width = width;
}

void
Translator::unpark(Value row)
{
	uint32_t word = PARKED_POSITIONS;

	for (uint32_t source = leg.first_source; source <= leg.step; source++)
		if (is_read[source])
			positions[source] = read_word(*leg.parked, row, word++);
	assert(word == leg.parked->width);
}

/* This and others that return a bool say whether any row goes on. */
bool
Translator::enter_pair(Value pair)
{
	HpStepKind kind = kind_of(stage, leg.step);
	Value left = emit(HP_OP_UNPACK, {pair}, 32, UINT32_MAX);
	Value right = emit(HP_OP_UNPACK, {pair}, 0, UINT32_MAX);

	unpark(left);
	positions[leg.step + 1] = right;
	if (stage.steps[leg.step].condition != HP_NO_TERM)
		emit(OP_KEEP, {evaluate(stage.steps[leg.step].condition)});
	if (hp_step_tracks_left(kind))
		emit(OP_NOTE, {left, right}, PARKED_MATCH, 0, leg.parked->words.data(),
			 leg.parked->width);
	note_match(leg.step);
	return hp_step_returns_pairs(kind);
}

void
Translator::enter_parked_row(Value row)
{
	HpStepKind kind = kind_of(stage, leg.step);

	positions[leg.step + 1] = read_word(*leg.parked, row, PARKED_MATCH);
	if (kind != HP_STEP_MARK)
		emit(OP_KEEP_ROW, {positions[leg.step + 1]}, kind == HP_STEP_SEMI);
	unpark(row);
}

void
Translator::enter_table_row(Value row)
{
	const Machine &table = machine.source(leg.step + 1);
	Value noted = row;

	/* If pairs were not tried, a leader has had all of its key's matches. */
	if (table.index.has_repeats && !table.index.has_runs())
		noted = find(table, read_word(table.rows, row,
									  hp_row_words(&table.stage.header),
									  null_bit_of_key(table)));
	emit(OP_KEEP_ROW,
		 {emit(HP_OP_FIELD, {noted}, 0, NO_BIT,
			   machine.scratch.matches[leg.step].data(), 1)},
		 kind_of(stage, leg.step) == HP_STEP_RIGHT_SEMI);
	positions[leg.step + 1] = row;
}

bool
Translator::enter()
{
	if (leg.items == Items::PAIRS)
		return enter_pair(
			emit(OP_PAIR, {}, 0, 0,
				 machine.source(leg.step + 1).index.members.data()));
	if (leg.items == Items::PARKED_ROWS)
		enter_parked_row(emit(OP_ITEM));
	else if (leg.items == Items::TABLE_ROWS)
		enter_table_row(emit(OP_ITEM));
	return true;
}

bool
Translator::join(uint32_t step)
{
	HpStepKind kind = kind_of(stage, step);
	uint32_t condition = stage.steps[step].condition;
	Value &row = positions[step + 1];

	row = find(machine.source(step + 1), evaluate(stage.steps[step].term));
	if (!hp_step_keeps_unmatched(kind))
		emit(OP_KEEP_ROW, {row}, true);
	if (machine.source(step + 1).index.has_runs())
	{
		park(step, row);
		return false;
	}

	if (condition != HP_NO_TERM && !hp_step_keeps_unmatched(kind))
		emit(OP_KEEP, {evaluate(condition)});
	else if (condition != HP_NO_TERM)
	{
		/* The condition's terms are of a row that may prove no match. */
		std::vector<Value> before = values;

		row = emit(OP_VERIFY, {row, evaluate(condition)});
		values = before;
	}
	note_match(step);
	if (kind == HP_STEP_ANTI)
		emit(OP_KEEP_ROW, {row}, false);
	return kind != HP_STEP_RIGHT_SEMI && kind != HP_STEP_RIGHT_ANTI;
}

bool
Translator::pass(uint32_t step)
{
	HpStageStep description = stage.steps[step];
	const HpStageTable &table = machine.table->state->tables[description.table];

	if (hp_step_is_join(kind_of(stage, step)))
		return join(step);
	if (description.kind == HP_STEP_FILTER)
		emit(OP_KEEP, {evaluate(description.term)});
	else if (description.kind == HP_STEP_SIEVE && hp_can_sieve(&table))
		emit(OP_KEEP_ROW,
			 {find(*static_cast<const Machine *>(table.machine),
				   evaluate(description.term))},
			 true);
	else if (description.kind == HP_STEP_PART && table.parts > 1)
		emit(OP_KEEP,
			 {emit(OP_IS_IN_PART, {evaluate(description.term)},
				   description.table, table.part, nullptr, table.parts)});
	return true;
}

/* A row that is not kept for its NULL key may still have a fault. */
void
Translator::store_row()
{
	const HpStageHeader &header = stage.header;
	bool is_index = header.sink == HP_SINK_INDEX;
	Value place;

	if (is_index || header.best > 0)
	{
		Value key = evaluate(header.key);

		place = emit(OP_PLACE, {key}, header.noutputs,
					 is_index && !machine.table->needs_null_keys);
		emit(OP_STORE, {place, key}, hp_row_words(&header),
			 null_bit_of_key(machine));
		if (is_index)
			emit(OP_NOTE_KEY, {key});
	}
	else
		place = emit(OP_PLACE, {}, header.noutputs);
	for (uint32_t field = 0; field < header.noutputs; field++)
		emit(OP_STORE, {place, evaluate(stage.outputs[field].term)}, field,
			 null_bit_of(header, field));
}

void
Translator::store_in_group()
{
	const Groups &groups = machine.scratch.grouping.view;

	for (uint32_t key = 0; key < groups.nkeys; key++)
		evaluate(stage.outputs[key].term);

	Value group = emit(OP_GROUP);

	for (uint32_t key = 0; key < groups.nkeys; key++)
		emit(OP_GROUP_KEY, {evaluate(stage.outputs[key].term)});
	for (uint32_t field = groups.nkeys; field < groups.width; field++)
		emit(OP_ACCUMULATE, {group, evaluate(stage.outputs[field].term)}, field,
			 stage.outputs[field].role);
}

/* The first argument stands in for those that an instruction does not take. */
void
Translator::assign_registers()
{
	std::vector<Value> last_use(drafts.size(), NO_VALUE);
	std::vector<uint8_t> unused;

	for (Value i = 0; i < drafts.size(); i++)
		for (Value argument : drafts[i].arguments)
			last_use[argument] = i;

	for (Value i = 0; i < drafts.size(); i++)
	{
		Instruction instruction = drafts[i].instruction;
		const std::vector<Value> &arguments = drafts[i].arguments;

		for (size_t k = 0; !arguments.empty() && k < HP_MAX_ARGUMENTS; k++)
			instruction.arguments[k] =
				code.instructions[arguments[k < arguments.size() ? k : 0]]
					.result;
		for (Value argument : arguments)
			if (last_use[argument] == i)
			{
				unused.push_back(code.instructions[argument].result);
				last_use[argument] = NO_VALUE;
			}

		if (instruction.op < OP_KEEP)
		{
			if (unused.empty() && code.nregisters == MAX_REGISTERS)
				stop(machine.table, HP_VERDICT_TOO_WIDE);
			if (unused.empty())
				unused.push_back(code.nregisters++);
			instruction.result = unused.back();
			if (last_use[i] != NO_VALUE)
				unused.pop_back();
		}
		code.instructions.push_back(instruction);
	}
}

Code
Translator::translate()
{
	bool goes_on = enter();

	code.first_step = leg.items == Items::SOURCE_ROWS ? 0 : leg.step + 1;
	for (uint32_t step = code.first_step; goes_on && step < stage.header.nsteps;
		 step++)
	{
		steps = step + 1;
		goes_on = pass(step);
	}
	if (goes_on)
	{
		steps = stage.header.nsteps + 1;
		code.ending = Ending::SINK;
		if (stage.header.sink == HP_SINK_GROUPS)
			store_in_group();
		else
			store_row();
	}
	emit(OP_END);
	assign_registers();
	return code;
}

} // namespace

Code
translate(const Machine &machine, const Leg &leg)
{
	return Translator(machine, leg).translate();
}

} // namespace hashpart::program
