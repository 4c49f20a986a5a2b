/*
 * result.cu
 *		Bring the last stage's rows to the host, with their texts.
 */
#include "cuda/program/machine.cuh"

namespace hashpart::program
{
namespace
{

/* So many for each of the best rows, and at least so many in all. */
constexpr uint64_t HANDS_PER_ROW = 8;
constexpr uint64_t MIN_HANDS = 4096;

/* A cancel waits for no more. */
constexpr size_t BYTES_PER_COPY = 32 << 20;

struct Size
{
	uint64_t rows;
	uint64_t text_bytes;
};

struct Export
{
	const int64_t *rows;
	uint32_t kept_width;
	uint32_t width;	   /* in the result; if that is less, the key follows */
	int64_t worst_key; /* that is needed */
	const uint16_t *texts;
	uint32_t ntexts;

	uint8_t *result; /* NULL while it is measured */
	uint64_t texts_at;
};

__device__ inline uint64_t
room_for(HpBytes text)
{
	return (text.size + 7) & ~7U;
}

/*
 * Deal the rows out into hands, and take each hand's lowest key.  If so many of
 * those are at most some key, then so many rows are, and few more.
 */
int64_t
bound_best_keys(const Rows &rows, uint32_t best)
{
	uint64_t nhands = std::min<uint64_t>(
		std::max(best * HANDS_PER_ROW, MIN_HANDS), rows.count);
	Array<int64_t> hands(rows.owner, std::vector<int64_t>(nhands, INT64_MAX));
	int64_t *lowest = hands.data();
	const int64_t *keys = rows.words.data() + rows.width - 1;
	uint32_t width = rows.width;

	for_each(rows.count, [=] __device__(uint64_t row)
			 { lower_to(&lowest[row % nhands], keys[row * width]); });

	std::vector<int64_t> found = hands.download();

	std::nth_element(found.begin(), found.begin() + best - 1, found.end());
	return found[best - 1];
}

__device__ inline void
export_row(const Export &self, const int64_t *row, Size *size)
{
	uint64_t bytes = 0;

	if (self.kept_width > self.width && row[self.width] > self.worst_key)
		return;
	for (uint32_t i = 0; i < self.ntexts; i++)
		bytes += room_for(hp_text(row[self.texts[i]]));

	uint64_t place = take_place(&size->rows);
	uint64_t at = self.texts_at + take_places(&size->text_bytes, bytes);

	if (self.result == nullptr)
		return;

	int64_t *copy =
		reinterpret_cast<int64_t *>(self.result) + place * self.width;

	for (uint32_t word = 0; word < self.width; word++)
		copy[word] = row[word];
	for (uint32_t i = 0; i < self.ntexts; i++)
	{
		HpBytes text = hp_text(row[self.texts[i]]);

		copy[self.texts[i]] = at << 16 | text.size;
		for (uint32_t k = 0; k < text.size; k++)
			self.result[at + k] = text.data[k];
		at += room_for(text);
	}
}

Size
export_rows(const Rows &rows, Export self)
{
	Array<Size> counters = zeroes<Size>(rows.owner, 1);
	Size *size = counters.data();

	for_each(rows.count, [=] __device__(uint64_t row)
			 { export_row(self, self.rows + row * self.kept_width, size); });
	return counters.download()[0];
}

void
hand_over(HpStageTable *table, const void *result, size_t size)
{
	HpProgramRun *run = table->state->run;
	auto *to = static_cast<uint8_t *>(run->allocate_result(run->caller, size));

	if (to == nullptr)
		stop(table, HP_VERDICT_NO_MEMORY);
	for (size_t at = 0; at < size; at += BYTES_PER_COPY)
	{
		stop_if_caller_left(table);
		queue_copy(to + at, static_cast<const uint8_t *>(result) + at,
				   std::min(size - at, BYTES_PER_COPY));
		await_device();
	}
}

} // namespace

void
export_result(Machine &machine)
{
	const HpStageHeader &header = machine.stage.header;
	const Rows &rows = machine.rows;
	HpProgramRun *run = machine.table->state->run;
	size_t row_bytes = hp_row_words(&header) * sizeof(int64_t);
	std::vector<uint16_t> fields;

	for (uint32_t field = 0; field < header.noutputs; field++)
		if (hp_output_is_text(&machine.stage, field))
			fields.push_back(field);
	run->result_rows = rows.count;
	if (fields.empty() && header.best == 0)
		return hand_over(machine.table, rows.words.data(),
						 rows.count * row_bytes);

	Array<uint16_t> texts(machine.table, fields);
	Export self = {rows.words.data(),
				   rows.width,
				   hp_row_words(&header),
				   INT64_MAX,
				   texts.data(),
				   static_cast<uint32_t>(fields.size()),
				   nullptr,
				   0};

	if (header.best > 0 && header.best < rows.count)
		self.worst_key = bound_best_keys(rows, header.best);

	Size size = export_rows(rows, self);
	Array<uint8_t> result =
		zeroes<uint8_t>(machine.table, size.rows * row_bytes + size.text_bytes);

	self.result = result.data();
	self.texts_at = size.rows * row_bytes;
	run->result_rows = export_rows(rows, self).rows;
	hand_over(machine.table, result.data(), result.size());
}

} // namespace hashpart::program
