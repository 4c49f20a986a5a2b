/*
 * report.h
 *		The engine benchmarks' table and CSV file, for C and for CUDA.
 */
#ifndef HASHPART_BENCH_REPORT_H
#define HASHPART_BENCH_REPORT_H

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct BenchCase
{
	const char *suite; /* a suite's cases are reported one after another */
	const char *name;  /* what the figures do not say; no commas */
	uint64_t rows;
	uint32_t key_width;
	uint32_t value_width;
	uint32_t partitions;
	uint64_t bytes; /* each input read once and each output written once */
	double ours_ms;
	double baseline_ms;
} BenchCase;

typedef struct BenchReport
{
	FILE *csv;
	double copy_gbps; /* bytes read plus bytes written */
	const char *suite;
	int cases;
	double log_ratios;
} BenchReport;

/* csv_path may be NULL or empty. */
static inline BenchReport
report_begin(const char *csv_path, double copy_gbps)
{
	BenchReport report = {NULL, copy_gbps, "", 0, 0};

	if (csv_path && *csv_path)
	{
		report.csv = fopen(csv_path, "w");
		if (!report.csv)
		{
			perror(csv_path);
			exit(EXIT_FAILURE);
		}
		fputs("suite,case,rows,key_bytes,value_bytes,partitions,ours_ms,"
			  "baseline_ms,ratio,copy_share\n",
			  report.csv);
	}
	printf("copy bandwidth: %.1f GB/s, read plus written\n\n", copy_gbps);
	printf("%-8s %-20s %10s %3s %5s %10s %9s %11s %6s %7s\n", "suite", "case",
		   "rows", "key", "value", "partitions", "ours ms", "baseline ms",
		   "ratio", "of copy");
	return report;
}

static inline void
report_end_suite(BenchReport *report)
{
	if (report->cases > 0)
		printf("%-8s %-73s %6.2f\n\n", report->suite, "geometric mean",
			   exp(report->log_ratios / report->cases));
	report->cases = 0;
	report->log_ratios = 0;
}

static inline void
report_case(BenchReport *report, const BenchCase *c)
{
	double ratio = c->baseline_ms / c->ours_ms;
	double share = (double) c->bytes / (c->ours_ms * 1e6) / report->copy_gbps;

	if (strcmp(report->suite, c->suite) != 0)
		report_end_suite(report);
	report->suite = c->suite;
	report->cases++;
	report->log_ratios += log(ratio);

	printf("%-8s %-20s %10" PRIu64 " %3u %5u %10u %9.3f %11.3f %6.2f %6.0f%%\n",
		   c->suite, c->name, c->rows, c->key_width, c->value_width,
		   c->partitions, c->ours_ms, c->baseline_ms, ratio, 100 * share);
	fflush(stdout);
	if (report->csv)
		fprintf(report->csv, "%s,%s,%" PRIu64 ",%u,%u,%u,%.4f,%.4f,%.3f,%.3f\n",
				c->suite, c->name, c->rows, c->key_width, c->value_width,
				c->partitions, c->ours_ms, c->baseline_ms, ratio, share);
}

static inline void
report_end(BenchReport *report)
{
	report_end_suite(report);
	if (report->csv && fclose(report->csv) != 0)
	{
		perror("could not write the CSV file");
		exit(EXIT_FAILURE);
	}
}

#endif /* HASHPART_BENCH_REPORT_H */
