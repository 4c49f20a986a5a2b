/*
 * groups.cu
 *		Lay out a stage's groups, and let them grow.
 */
#include "cuda/program/groups.cuh"

namespace hashpart::program
{
namespace
{

void
plan_own_totals(Groups &view)
{
	uint32_t room = OWN_TOTALS_BYTES / sizeof(int64_t) / view.nstates();

	view.own_groups = view.domain > 0 ? std::min(view.domain, room) : room;
	view.own_copies = 1;
	while (view.domain > 0 && view.own_copies < WARP_LANES &&
		   2 * view.own_copies * view.domain <= room)
		view.own_copies *= 2;
}

/* A thread for each word makes neighbours write neighbours. */
void
add_whole_domain(Groups &view, Rows &rows)
{
	rows.make_room(view.domain);
	rows.count = view.domain;
	view.rows = rows.words.data();

	for_each(uint64_t{rows.count} * view.width,
			 [groups = view] __device__(uint64_t word)
			 {
				 uint32_t field = word % groups.width;

				 groups.rows[word] =
					 field == 0 ? word / groups.width :
								  hp_first_state(groups.fields[field].role);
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
	plan_own_totals(view);
	if (view.domain > 0)
		add_whole_domain(view, rows);
	return grouping;
}

/* Even if all of them are made, a third of the slots stay free. */
Groups
make_room_for_groups(Grouping &grouping, Rows &rows, uint64_t more)
{
	Groups &view = grouping.view;
	uint64_t nslots = std::max<uint64_t>(view.nslots, 2);

	assert(view.domain == 0);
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

} // namespace hashpart::program
