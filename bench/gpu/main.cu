/*
 * main.cu
 *		make bench-gpu: the library beside its baselines, in device memory.
 *
 * In partitioning, the hash is PostgreSQL's, and both sides write grouped keys,
 * values and offsets, which must be equal bit for bit.
 */
#include <string>

#include "../report.h"
#include "baseline.cuh"
#include "join.cuh"
#include "workload.cuh"

namespace
{

constexpr uint64_t MANY = 1 << 28;
constexpr uint32_t KEY_WIDTHS[] = {4, 8};
constexpr uint32_t GRID[] = {3, 32, 256, 1000, 4096, 65536, 1000003};

struct Bench
{
	BenchReport report;
	const char *suite;

	void run(const Workload &work);
};

int
runs_for(const HpPartitionJob &job)
{
	return job.rows > 1 << 24 ? 9 : 101;
}

double
time_ours(const HpPartitionJob &job)
{
	hashpart_context gpu = {HASHPART_GPU, true, nullptr, nullptr, 0};
	hashpart_column column = {job.columns->in, job.columns->out,
							  job.columns->width};
	auto partition = [&]
	{
		check(hashpart_partition(
			&gpu, HASHPART_POSTGRES, job.keys, job.key_width, job.rows,
			job.partitions, job.offsets, job.keys_out, &column, job.ncolumns));
	};

	partition();

	DeviceArray scratch(gpu.scratch_size);

	gpu = {HASHPART_GPU, false, nullptr, scratch.as(), scratch.size};
	return median_ms(runs_for(job), partition);
}

double
time_baseline(const HpPartitionJob &job, Way way)
{
	DeviceArray scratch(baseline_scratch(job));

	return median_ms(
		runs_for(job),
		[&] { baseline_partition(job, way, scratch.as(), scratch.size); });
}

void
Bench::run(const Workload &work)
{
	Input input(work);
	Output ours(work, input);
	Output theirs(work, input);
	BenchCase result = {suite,
						SPREAD_NAMES[int(work.spread)],
						work.rows,
						work.key_width,
						work.value_width,
						work.partitions,
						2 * (input.keys.size + input.values.size),
						time_ours(ours.job),
						INFINITY};

	for (Way way : {Way::SORT_BOTH, Way::GATHER_VALUES, Way::GATHER_BOTH})
	{
		if (way != Way::SORT_BOTH && work.value_width == 0)
			break;
		theirs.spoil();
		result.baseline_ms =
			std::min(result.baseline_ms, time_baseline(theirs.job, way));
		if (!(ours == theirs))
		{
			report_case(&report, &result);
			fputs("the outputs of the last case differ\n", stderr);
			exit(EXIT_FAILURE);
		}
	}
	report_case(&report, &result);
}

void
grid_suite(Bench &bench, uint32_t key_width)
{
	for (uint32_t partitions : GRID)
		bench.run({MANY, key_width, partitions});
}

void
skew_suite(Bench &bench, uint32_t key_width)
{
	for (uint32_t partitions : {256, 65536})
		for (size_t spread = 0; spread < std::size(SPREAD_NAMES); spread++)
			bench.run({MANY, key_width, partitions, 0, Spread(spread)});
}

void
values_suite(Bench &bench, uint32_t key_width)
{
	for (uint32_t partitions : {256, 4096})
	{
		bench.run({MANY, key_width, partitions, 8});
		bench.run({MANY / 4, key_width, partitions, 64});
	}
}

void
small_suite(Bench &bench, uint32_t key_width)
{
	for (uint64_t rows : {1 << 16, 1 << 20})
		for (uint32_t partitions : GRID)
			bench.run({rows, key_width, partitions});
}

/* Sizes beside the grid's, between them, and past each change of plan. */
void
nearby_suite(Bench &bench, uint32_t key_width)
{
	for (uint32_t partitions :
		 {2, 8, 16, 33, 255, 257, 512, 1024, 1025, 2048, 4097, 65537, 262144,
		  1 << 20, (1 << 20) + 1, HP_MAX_PARTITIONS})
		bench.run({MANY, key_width, partitions});
	for (uint64_t rows : {MANY / 64, MANY / 16, MANY - 12340, MANY + 12340})
		for (uint32_t partitions : {256, 1000, 65536})
			bench.run({rows, key_width, partitions});
}

/* The build keys are distinct and in no order, and each probe key is one. */
void
make_join_keys(int64_t *keys, Join join)
{
	for_each(join.build_rows + join.probe_rows,
			 [=] __device__(uint32_t row)
			 {
				 uint64_t number = row < join.build_rows ?
									   row * uint64_t{0x9e3779b1} :
									   hp_mix64(row);

				 number %= join.build_rows;
				 keys[row] = join.key_bits == 64 ? hp_mix64(number) : number;
			 });
}

/* As many pairs as probe rows, all with equal keys, and no row left out. */
bool
has_right_pairs(Join join)
{
	DeviceArray flags(join.probe_rows);
	char *seen = flags.as();

	return for_all(join.probe_rows,
				   [=] __device__(uint32_t i)
				   {
					   Pair pair = join.pairs[i];

					   if (pair.build_row >= join.build_rows ||
						   pair.probe_row >= join.probe_rows)
						   return false;
					   seen[pair.probe_row] = 1;
					   return join.build_keys[pair.build_row] ==
							  join.probe_keys[pair.probe_row];
				   }) &&
		   for_all(join.probe_rows,
				   [=] __device__(uint32_t row) {
					   return seen[row] == 1 && *join.npairs == join.probe_rows;
				   });
}

void
bench_join(Bench &bench, const char *name, uint32_t build_rows, int key_bits)
{
	constexpr uint32_t PROBE_ROWS = 1 << 26;
	DeviceArray keys((build_rows + PROBE_ROWS) * sizeof(int64_t));
	DeviceArray pairs(PROBE_ROWS * sizeof(Pair));
	DeviceArray npairs(sizeof(uint32_t));
	Join join = {keys.as<int64_t>(),
				 keys.as<int64_t>() + build_rows,
				 build_rows,
				 PROBE_ROWS,
				 key_bits,
				 pairs.as<Pair>(),
				 npairs.as<uint32_t>()};
	auto checked = [&](double (*time)(const Join &))
	{
		pairs.spoil();

		double ms = time(join);

		if (has_right_pairs(join))
			return ms;
		fprintf(stderr, "the pairs of \"%s\" are wrong\n", name);
		exit(EXIT_FAILURE);
	};
	auto report = [&](const char *baseline, double ours_ms, double baseline_ms)
	{
		std::string label = std::string(name) + "; " + baseline;
		BenchCase result = {
			bench.suite, label.c_str(),			 PROBE_ROWS, 8,			 0,
			0,			 keys.size + pairs.size, ours_ms,	 baseline_ms};

		report_case(&bench.report, &result);
	};

	make_join_keys(keys.as<int64_t>(), join);

	double ours_ms = checked(time_library_join);

	report("table", ours_ms, checked(time_global_table_join));
	report("sort", ours_ms, checked(time_sort_merge_join));
}

void
join_suite(Bench &bench, uint32_t key_width)
{
	if (key_width != sizeof(int64_t))
		return;
	bench_join(bench, "2^24 random", 1 << 24, 64);
	bench_join(bench, "2^24 dense", 1 << 24, 24);
	bench_join(bench, "2^20 random", 1 << 20, 64);
}

constexpr struct
{
	const char *name;
	void (*run)(Bench &, uint32_t key_width);
} SUITES[] = {{"grid", grid_suite},		{"skew", skew_suite},
			  {"values", values_suite}, {"small", small_suite},
			  {"nearby", nearby_suite}, {"join", join_suite}};

/* The driver clears memory that it gets back, and slows whatever runs then. */
void
keep_freed_memory()
{
	uint64_t all = UINT64_MAX;
	cudaMemPool_t pool;

	check(cudaDeviceGetDefaultMemPool(&pool, 0));
	check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
}

double
copy_gbps()
{
	DeviceArray to(MANY * 8);
	Input from({MANY, 8, 1});
	double ms =
		median_ms(9,
				  [&]
				  {
					  check(cudaMemcpyAsync(to.as(), from.keys.as(), to.size,
											cudaMemcpyDeviceToDevice));
				  });

	return 2 * to.size / (ms * 1e6);
}

} // namespace

int
main(int argc, char **argv)
{
	const char *csv_path = argc > 1 ? argv[1] : "";
	const char *only = argc > 2 ? argv[2] : "";
	cudaDeviceProp properties;
	Bench bench;
	cudaError_t status = cudaGetDeviceProperties(&properties, 0);

	if (status != cudaSuccess)
	{
		fprintf(stderr, "this benchmark needs a GPU: %s\n",
				cudaGetErrorString(status));
		return EXIT_FAILURE;
	}
	printf("%s, CUDA %d.%d\n", properties.name, CUDART_VERSION / 1000,
		   CUDART_VERSION % 1000 / 10);

	keep_freed_memory();
	bench.report = report_begin(csv_path, copy_gbps());
	for (const auto &suite : SUITES)
	{
		bench.suite = suite.name;
		if (!*only || strstr(only, suite.name))
			for (uint32_t key_width : KEY_WIDTHS)
				suite.run(bench, key_width);
	}
	report_end(&bench.report);
	return EXIT_SUCCESS;
}
