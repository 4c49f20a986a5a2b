/*
 * input.cu
 *		Move what describes an input between the host and the device.
 *
 * The vectors' data is on the device already.
 */
#include "cuda/program/input.cuh"

namespace hashpart::program
{
namespace
{

constexpr uint32_t THREADS_PER_MOVE = 256;

size_t
count_spans(const HpPipelineInput &input)
{
	return input.rows == 0 ?
			   1 :
			   hp_find_span(&input, input.rows - 1) - input.spans + 2;
}

void
queue_moves(const HpMove *moves, size_t count)
{
	for_each(count * THREADS_PER_MOVE,
			 [=] __device__(uint64_t thread)
			 {
				 HpMove move = moves[thread / THREADS_PER_MOVE];

				 for (size_t at = thread % THREADS_PER_MOVE; at < move.size;
					  at += THREADS_PER_MOVE)
					 move.to[at] = move.from[at];
			 });
}

} // namespace

Input
upload_input(HpStageTable *table)
{
	const HpProgramInput &host =
		table->state->run->inputs[table->stage->header.from];
	size_t nvectors = size_t{host.rows.nsegments} * host.rows.ncolumns;
	std::vector<const uint32_t *> vector_codes(nvectors);
	std::vector<uint32_t> codes;
	Input input;

	for (size_t i = 0; i < nvectors; i++)
		if (host.codes[i] != nullptr)
			codes.insert(codes.end(), host.codes[i],
						 host.codes[i] + host.rows.vectors[i].header.entries);
	input.vectors = {table, nvectors};
	input.spans = {table, count_spans(host.rows)};
	input.span_index = {table, hp_span_index_size(host.rows.rows)};
	input.vector_codes = {table, nvectors};
	input.codes = {table, codes.size()};
	for (size_t i = 0, start = 0; i < nvectors; i++)
	{
		vector_codes[i] = input.codes.data() + start;
		start += host.codes[i] ? host.rows.vectors[i].header.entries : 0;
	}

	queue_copy(input.vectors.data(), host.rows.vectors, nvectors);
	queue_copy(input.spans.data(), host.rows.spans, input.spans.size());
	queue_copy(input.span_index.data(), host.rows.span_index,
			   input.span_index.size());
	queue_copy(input.vector_codes.data(), vector_codes.data(), nvectors);
	queue_copy(input.codes.data(), codes.data(), codes.size());

	input.view = {{host.rows.rows, host.rows.ncolumns, host.rows.nsegments,
				   input.vectors.data(), input.spans.data(),
				   input.span_index.data()},
				  input.vector_codes.data()};
	return input;
}

} // namespace hashpart::program

const char *
hp_gpu_move(const HpMove *moves, size_t count)
{
	try
	{
		hashpart::program::queue_moves(moves, count);
		return nullptr;
	}
	catch (const hashpart::program::Broken &broken)
	{
		return cudaGetErrorString(broken.status);
	}
}
