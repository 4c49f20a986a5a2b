/*
 * input.h
 *		A query's valid rows and patches, as a pipeline's input.
 */
#ifndef HASHPART_SERVICE_INPUT_H
#define HASHPART_SERVICE_INPUT_H

#include "service/query.h"

/* The input as it is put together, in host memory. */
typedef struct HpInputPlan
{
	uint64_t rows;
	uint32_t ncolumns;
	uint32_t nsegments;
	HpVector *vectors;
	uint32_t nspans;
	HpSpan *spans; /* each one's label is the number of a query's segment */
} HpInputPlan;

/* The outcome of a step of starting a pipeline. */
typedef enum HpStep
{
	HP_STEP_DONE,
	HP_STEP_DECLINED, /* the client has been told */
	HP_STEP_BROKEN	  /* the conversation has ended */
} HpStep;

extern HpInputPlan hp_plan_input(const HpQuery *query);
extern void hp_free_input_plan(HpInputPlan *plan);

/*
 * See to the key's vectors that the engine cannot, or need not, hash by rows.
 */
extern HpStep hp_prepare_hashes(HpClient *client, HpInputPlan *plan,
								const HpPipelineRequest *request);

/* Copy the plan to the account's memory.  False if there is too little. */
extern bool hp_upload_input(HpQuery *query, HpAccount *account,
							const HpInputPlan *plan, HpPipelineInput *input);

static inline HpStep
hp_declined(bool conversation_goes_on)
{
	return conversation_goes_on ? HP_STEP_DECLINED : HP_STEP_BROKEN;
}

#endif /* HASHPART_SERVICE_INPUT_H */
