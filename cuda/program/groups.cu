/*
 * groups.cu
 *		Lay out a stage's groups, let them grow, and merge their copies.
 */
#include "cuda/program/groups.cuh"

namespace hashpart::program
{
namespace
{

/* All copies together should stay in the device's cache. */
constexpr uint64_t MAX_COPIES = 2048;
constexpr uint64_t BYTES_FOR_COPIES = 4 << 20;

void
add_whole_domain(Groups &view, Rows &rows)
{
	uint64_t room =
		std::min<uint64_t>(BYTES_FOR_COPIES, rows.owner->state->run->memory /
												 SPARE_MEMORY_DIVISOR);

	view.copies = std::clamp<uint64_t>(
		room / sizeof(int64_t) / view.width / view.domain, 1, MAX_COPIES);
	rows.make_room(view.copies * view.domain);
	rows.count = view.copies * view.domain;
	view.rows = rows.words.data();

	for_each(rows.count,
			 [groups = view] __device__(uint64_t group)
			 {
				 groups.row(group)[0] = group % groups.domain;
				 groups.clear_states(group);
			 });
}

Array<uint64_t>
rehash(HpStageTable *table, const Array<uint64_t> &old, uint64_t nslots)
{
	Array<uint64_t> slots = zeroes<uint64_t>(table, nslots);
	const uint64_t *from = old.data();
	uint64_t *to = slots.data();

	for_each(old.size(),
			 [=] __device__(uint64_t i)
			 {
				 for (uint64_t place = from[i] >> 32;
					  from[i] != 0 &&
					  claim(&to[place & (nslots - 1)], from[i]) != 0;)
					 place++;
			 });
	return slots;
}

} // namespace

Grouping
begin_groups(Rows &rows)
{
	const HpStage *stage = rows.owner->stage;
	std::vector<GroupField> fields;
	Grouping grouping;
	Groups &view = grouping.view;

	for (uint32_t i = 0; i < stage->header.noutputs; i++)
	{
		fields.push_back({static_cast<HpRole>(stage->outputs[i].role),
						  hp_output_is_text(stage, i)});
		view.nkeys += stage->outputs[i].role == HP_ROLE_VALUE;
	}
	grouping.fields = {rows.owner, fields};
	view.fields = grouping.fields.data();
	view.width = rows.width;
	view.domain = stage->header.domain;
	if (view.domain > 0)
		add_whole_domain(view, rows);
	return grouping;
}

/* Even if every row makes a group, a third of the slots stay free. */
Groups
make_room_for_groups(Grouping &grouping, Rows &rows, uint64_t more)
{
	Groups &view = grouping.view;
	uint64_t nslots = std::max<uint64_t>(view.nslots, 2);

	if (view.domain > 0)
		return view;
	rows.make_room(more);
	while (2 * nslots < 3 * (rows.count + more))
		nslots *= 2;
	if (nslots > view.nslots)
		grouping.slots = rehash(rows.owner, grouping.slots, nslots);

	view.rows = rows.words.data();
	view.count = rows.count;
	view.slots = grouping.slots.data();
	view.nslots = nslots;
	return view;
}

void
finish_groups(const Grouping &grouping, Rows &rows)
{
	Groups groups = grouping.view;

	if (groups.copies <= 1)
		return;

	Array<uint32_t> outcome = zeroes<uint32_t>(rows.owner, 1);
	uint32_t *has_fault = outcome.data();

	for_each(rows.count - groups.domain,
			 [=] __device__(uint64_t i)
			 {
				 const int64_t *copy = groups.row(groups.domain + i);

				 for (uint32_t field = groups.nkeys;
					  copy[groups.nkeys] != 0 && field < groups.width; field++)
				 {
					 HpRole role = groups.fields[field].role;
					 Partial part = {{copy[field], role == HP_ROLE_WIDE_SUM ?
													   copy[field + 1] :
													   0},
									 false};

					 if (accumulate_atomically(
							 role, groups.row(i % groups.domain) + field, part))
						 post<uint32_t>(has_fault, true);
				 }
			 });
	if (outcome.download()[0])
		stop(rows.owner, HP_VERDICT_FAULT);
	rows.count = groups.domain;
}

} // namespace hashpart::program
