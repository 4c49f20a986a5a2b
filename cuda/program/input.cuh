/*
 * input.cuh
 *		A program's input on the device, and how a thread reads its row.
 */
#ifndef HASHPART_PROGRAM_INPUT_CUH
#define HASHPART_PROGRAM_INPUT_CUH

#include "cuda/program/device.cuh"

namespace hashpart::program
{

struct Input
{
	HpProgramInput view = {}; /* of the arrays below */
	Array<HpVector> vectors;
	Array<HpSpan> spans;
	Array<uint32_t> span_index;
	Array<const uint32_t *> vector_codes;
	Array<uint32_t> codes;
};

Input upload_input(HpStageTable *table);

struct InputRow
{
	size_t first_vector;
	uint32_t number; /* in its segment */
};

__device__ inline InputRow
locate(const HpProgramInput &input, uint32_t position)
{
	const HpSpan *span = hp_find_span(&input.rows, position);

	return {size_t{span->segment} * input.rows.ncolumns,
			span->row + (position - span->start)};
}

/* For a numeric in either encoding. */
__device__ inline int64_t
read_numeric(const HpVector *vector, uint32_t row, HpOperator op, int scale,
			 bool *fault)
{
	int64_t value;

	if (vector->header.encoding != HP_NUMERICS)
	{
		HpBytes number = hp_varlena_data(
			hp_entry_bytes(vector, hp_vector_entry(vector, row)));

		return op == HP_OP_SCALE ? hp_numeric_scale(number) :
								   hp_read_numeric(number, scale, fault);
	}
	if (op == HP_OP_SCALE)
		return vector->header.scale;

	value = hp_vector_integer(vector, row);
	if (scale > vector->header.scale)
		return hp_fit(static_cast<__int128>(value) *
						  hp_power_of_ten(scale - vector->header.scale),
					  fault);
	return hp_unless(scale < vector->header.scale, value, fault);
}

/* The value of a leaf that reads the input. */
__device__ inline HpCell
read_column(const HpProgramInput &input, InputRow row, HpOperator op,
			uint32_t column, int scale)
{
	const HpVector *vector = &input.rows.vectors[row.first_vector + column];
	bool fault = false;
	int64_t word;

	if (op == HP_OP_INTEGER)
		word = hp_vector_integer(vector, row.number);
	else if (op == HP_OP_NUMERIC || op == HP_OP_SCALE)
		word = read_numeric(vector, row.number, op, scale, &fault);
	else if (op == HP_OP_CODE)
		word = input.codes[row.first_vector + column]
						  [hp_vector_entry(vector, row.number)];
	else
	{
		HpBytes bytes =
			hp_entry_bytes(vector, hp_vector_entry(vector, row.number));

		word = hp_text_word(op == HP_OP_TEXT ? hp_varlena_data(bytes) : bytes);
	}
	return hp_cell(word, hp_vector_is_null(vector, row.number) ? HP_MARK_NULL :
						 fault								   ? HP_MARK_FAULT :
																 0);
}

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_INPUT_CUH */
