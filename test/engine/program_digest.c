/*
 * program_digest.c
 *		What two interpreters' runs of one program must have in common.
 */
#include "program_case.h"

/* The CPU's copies of so few groups become gaps. */
#define MAX_DOMAIN_WITH_GAPS 128

static bool
has_gaps(const HpProgramRun *run, const HpStageHeader *header)
{
	if (header->sink != HP_SINK_GROUPS ||
		run->interpreter != &hp_cpu_interpreter)
		return false;
	return header->domain == 0 ?
			   run->threads > 1 :
			   header->domain > 1 && header->domain <= MAX_DOMAIN_WITH_GAPS;
}

bool
run_is_determinate(const HpProgramRun *run)
{
	bool is_determinate = true;

	for (uint32_t number = 0; number < run->program->nstages; number++)
	{
		const HpStage *stage = &run->program->stages[number];

		is_determinate &= stage_is_determinate(stage) &&
						  run->figures[number].parts == 1 &&
						  !has_gaps(run, &stage->header);
	}
	return is_determinate;
}

static uint64_t
digest_row(const HpStage *stage, const int64_t *row, const char *result)
{
	uint64_t hash = 1;

	for (uint32_t field = 0; field < stage->header.noutputs; field++)
	{
		HpBytes text = hp_text(row[field]);

		if (hp_field_is_null(&stage->header, row, field))
			hash = hp_stir(hash, ~hash);
		else if (hp_output_is_text(stage, field))
			hash =
				hp_stir(hash, hp_text_hash(hp_bytes(
								  result + (uintptr_t) text.data, text.size)));
		else
			hash = hp_stir(hash, row[field]);
	}
	return hash;
}

uint64_t
digest_run(const HpProgramRun *run, const char *result)
{
	const HpStage *last = &run->program->stages[run->program->nstages - 1];
	uint64_t digest = 0;

	for (uint32_t i = 0; i < run->program->nstages; i++)
		for (uint32_t step = 0; step <= run->program->stages[i].header.nsteps;
			 step++)
			digest = hp_stir(digest, run->figures[i].rows[step]);
	for (uint64_t i = 0; i < run->result_rows; i++)
		digest += digest_row(
			last, (const int64_t *) result + i * hp_row_words(&last->header),
			result);
	return digest;
}
