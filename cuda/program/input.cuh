/*
 * input.cuh
 *		A program's input on the device, and how a row is read.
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
	uint32_t segment;
	uint32_t number;
};

__device__ inline InputRow
row_in(const HpSpan *span, uint32_t position)
{
	return {span->segment, span->row + (position - span->start)};
}

__device__ inline InputRow
locate(const HpProgramInput &input, uint32_t position)
{
	return row_in(hp_find_span(&input.rows, position), position);
}

__device__ inline size_t
vector_number(const HpProgramInput &input, uint32_t segment, uint32_t column)
{
	return size_t{segment} * input.rows.ncolumns + column;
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
	size_t number = vector_number(input, row.segment, column);
	const HpVector *vector = &input.rows.vectors[number];
	bool fault = false;
	int64_t word;

	if (op == HP_OP_INTEGER)
		word = hp_vector_integer(vector, row.number);
	else if (op == HP_OP_NUMERIC || op == HP_OP_SCALE)
		word = read_numeric(vector, row.number, op, scale, &fault);
	else if (op == HP_OP_CODE)
		word = input.codes[number][hp_vector_entry(vector, row.number)];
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

/* read_column() with no branch, where a row's code is all that it needs. */
class PlainColumn
{
  public:
	bool is_plain;

	__device__ PlainColumn(const HpProgramInput &input, uint32_t segment,
						   HpOperator op, uint32_t column, int scale)
	{
		size_t number = vector_number(input, segment, column);
		const HpVector &vector = input.rows.vectors[number];
		const HpVectorHeader &header = vector.header;

		is_plain = op == HP_OP_INTEGER ||
				   (op == HP_OP_NUMERIC && header.encoding == HP_NUMERICS &&
					header.scale == scale) ||
				   (op == HP_OP_CODE && header.encoding == HP_DICTIONARY);
		words = reinterpret_cast<const uint64_t *>(vector.data);
		nulls = header.nulls_at == HP_NO_PART ? nullptr :
												vector.data + header.nulls_at;
		listed = op == HP_OP_CODE ? input.codes[number] : nullptr;
		base = header.base;
		width = header.width;
		mask = width == 0 ? 0 : UINT64_MAX >> (64 - 8 * width);
	}

	__device__ HpCell operator[](uint32_t row) const
	{
		uint32_t at = row * width;
		uint64_t code = (width > 0 ? words[at / 8] : 0) >> at % 8 * 8 & mask;

		return hp_cell(listed ? listed[code] : base + code,
					   (nulls ? nulls[row / 8] : 0) >> row % 8 & HP_MARK_NULL);
	}

  private:
	const uint64_t *words;
	const uint8_t *nulls;
	const uint32_t *listed;
	uint64_t base;
	uint64_t mask;
	uint32_t width;
};

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_INPUT_CUH */
