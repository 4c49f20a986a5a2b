# Are the plan nodes safe to leave on?  Queries of many shapes, on tables that
# are not cached, with them off, on and at force.  ROWS=400000 is the least
# that says much.  CLOCK=cpu takes CPU time, for a machine that is busy; it
# knows that of parallel workers only to 10 ms, so add WORKERS=0.
use strict;
use warnings;

use File::Basename qw(dirname);
use List::Util qw(max min sum);
use POSIX qw(sysconf _SC_CLK_TCK);

use Bench qw(attempt reference_rows session sql wanted);
use Bench::Nodes qw(node_settings);
use Bench::Report;
use Bench::Tables qw(make_table);

my @MODES = qw(off on force);

# A mode that is slower than the best by this factor is not worth repeating.
my $HOPELESS = 5;

my $sales = reference_rows();
my $customers = int($sales / 10);
my $products = int($sales / 40);
my $on_cpu_clock = ($ENV{CLOCK} // 'wall') eq 'cpu';

sub random_below
{
	my ($limit, $seed) = @_;

	return "abs(hashint8extended(g, $seed) % $limit)::int";
}

my %tables = (
	sale => [
		$sales, join ', ',
		'g::int AS sale_id',
		random_below($customers, 1) . ' AS customer_id',
		random_below($products, 2) . ' AS product_id',
		random_below(200, 3) . ' AS store_id',
		"date '2020-01-01' + " . random_below(1461, 4) . ' AS day',
		random_below(10, 5) . ' AS units',
		'(' . random_below(50_000, 6) . ' / 100.0)::numeric(9, 2) AS amount',
		'CASE WHEN g % 10 = 0 THEN ' . random_below($customers, 7) . ' ELSE 1 END AS referrer_id',
		q{'order number ' || g AS note} ],
	shipment => [
		$sales / 2, sprintf
		q{%1$s AS sale_id, %2$s AS customer_id, (g %% 5)::int AS carrier, 'order number ' || %1$s AS note},
		random_below($sales, 8), random_below($customers, 9) ],
	customer => [
		$customers,
		q{g::int - 1 AS customer_id, (g % 7)::int AS segment, } . random_below(1000, 10)
		  . q{ AS city_id, 'customer ' || g AS name, md5(g::text) || md5((-g)::text) AS address} ],
	product => [
		$products,
		'g::int - 1 AS product_id, (g % 100)::int AS list_price, ' . random_below(1000, 11) . ' AS brand_id' ],
	review => [ $sales / 20, random_below($products, 12) . ' AS product_id, repeat(md5(g::text), 30) AS body' ],

	# Stock PostgreSQL may read all of it for each level, so the depth is fixed at 100.
	part => [ $sales / 4, "g::int AS id, g::int - $sales / 400 AS parent, (g + 2)::int / 4 AS assembly" ],
	store => [
		200,
		q{g::int - 1 AS store_id, 'region ' || g % 5 AS region, (g % 9)::int AS size, g::int * 5 AS city_id} ],
	calendar => [
		1461, join ', ', "date '2019-12-31' + g::int AS day",
		map { "extract($_ FROM date '2019-12-31' + g::int)::int AS $_" } qw(year month) ],
	brand => [ 1000, 'g::int - 1 AS brand_id, (g % 20)::int AS category' ],
	city  => [ 1000, 'g::int - 1 AS city_id, (g % 25)::int AS country' ]);

sub make_tables
{
	make_table($_, @{ $tables{$_} }) for sort keys %tables;
	sql(join ';',
		(map { "ALTER TABLE $_ RESET (parallel_workers)" } keys %tables),
		(map { "ALTER TABLE $_ ADD PRIMARY KEY (${_}_id)" } qw(sale customer product store brand city)),
		'ALTER TABLE calendar ADD PRIMARY KEY (day)',
		'ALTER TABLE part ADD PRIMARY KEY (id)',
		'CREATE INDEX ON sale (customer_id)',
		'CREATE TABLE sale_by_year (LIKE sale) PARTITION BY RANGE (day)',
		(map {
			sprintf q{CREATE TABLE sale_%1$d PARTITION OF sale_by_year FOR VALUES FROM ('%1$d-01-01') TO ('%2$d-01-01')},
			  $_, $_ + 1
		} 2020 .. 2023),
		'INSERT INTO sale_by_year TABLE sale',
		'VACUUM (FREEZE, ANALYZE) sale_by_year');
	return;
}

sub read_file
{
	my ($name) = @_;

	open my $file, '<', $name or die "cannot read $name: $!\n";
	my $text = do { local $/ = undef; <$file> };
	close $file;
	return $text;
}

# Of a backend, and of the parallel workers that have ended.
sub cpu_ms
{
	my ($pid) = @_;
	my $fields = sub { split ' ', read_file("/proc/$_[0]/stat") =~ s/.*\)//sr };
	my $postmaster = ($fields->($pid))[1];

	return (split ' ', read_file("/proc/$pid/schedstat"))[0] / 1e6 +
	  1000 * sum(($fields->($postmaster))[ 13, 14 ]) / sysconf(_SC_CLK_TCK);
}

sub time_once
{
	my ($session, $sql) = @_;

	return $session->timed_query($sql) unless $on_cpu_clock;

	my $pid = $session->query('SELECT pg_backend_pid()');
	my $start = cpu_ms($pid);
	my $rows = $session->query($sql);

	return (cpu_ms($pid) - $start, $rows);
}

# The time for each cpu_operator_cost is what src/join/cost.c is fitted to.
sub describe_plan
{
	my ($session, $sql, $ms) = @_;

	return if $sql !~ /^(?:SELECT|WITH)/;

	my $plan = $session->query("EXPLAIN $sql");
	my ($cost) = $plan =~ /\.\.([\d.]+)/;

	return sprintf '%d of %d joins, %d aggregates, cost %.0f, %.1f ns an operator',
	  scalar(() = $plan =~ /HashpartJoin/g), scalar(() = $plan =~ /(?:Join\)?|Loop)  \(cost/g),
	  scalar(() = $plan =~ /HashpartAgg/g), $cost, 1e6 * $ms * 0.0025 / $cost;
}

# The modes take turns, so that a slow spell of the machine strikes all alike.
sub time_modes
{
	my ($title, $sql, $settings, @modes) = @_;
	my %sessions =
	  map { $_ => session('hashpart.cache' => 'off', node_settings($_), %$settings) } @modes;
	my (%ms, $expected);

	Bench::Report::begin_case($title);
	for (1 .. Bench::repetitions())
	{
		for my $mode (grep { !$ms{$_} || $ms{$_} < $HOPELESS * min(values %ms) + 100 } @modes)
		{
			my ($ms, $rows) = time_once($sessions{$mode}, $sql);

			$expected //= $rows;
			die "$mode returned $rows, not $expected\n" if $rows ne $expected;
			$ms{$mode} = min($ms, $ms{$mode} // $ms);
		}
	}
	Bench::Report::figure(
		variant => $_,
		ms => $ms{$_},
		speedup => $_ ne $modes[0] && $ms{ $modes[0] } / $ms{$_},
		note => scalar describe_plan($sessions{$_}, $sql, $ms{$_})) for @modes;
	return { %ms, title => $title };
}

sub report_target
{
	my ($target, $share, $misses, @timings) = @_;
	my @missed = grep { $misses->($_) } @timings;

	printf "  %s: %d of %d, %s\n", $target, @timings - @missed, scalar @timings,
	  @timings - @missed >= $share * @timings ? 'met' : 'MISSED';
	printf "    not %s\n", $_->{title} for @missed;
	return;
}

sub time_queries
{
	my ($work_mem, @queries) = @_;
	my @timings;

	while (my ($title, $sql) = splice @queries, 0, 2)
	{
		$title .= " (work_mem $work_mem)";
		attempt(sub { push @timings, time_modes($title, $sql, { work_mem => $work_mem }, @MODES) })
		  if wanted($title);
	}
	return unless @timings;

	printf "\nTargets for on (work_mem %s); it is %.2f times as fast as off in the geometric mean\n",
	  $work_mem, exp(sum(map { log($_->{off} / $_->{on}) } @timings) / @timings);

	# A difference of less than a fifth of a millisecond is psql's.
	my $exceeds = sub { $_[0] > $_[1] + 0.2 };
	report_target('at most 10% slower than off, for all',
		1, sub { $exceeds->($_[0]{on}, 1.1 * $_[0]{off}) }, @timings);
	report_target('within 25% of the better of off and force, for nine in ten',
		0.9, sub { $exceeds->($_[0]{on}, 1.25 * min(@{ $_[0] }{qw(off force)})) }, @timings);
	return;
}

sub time_planning
{
	my ($title, $times, $query) = @_;

	return unless wanted($title);
	return time_modes($title,
		"DO \$\$ BEGIN FOR i IN 1 .. $times LOOP EXECUTE 'EXPLAIN $query'; END LOOP; END \$\$",
		{}, qw(off on));
}

sub chain
{
	my ($tables) = @_;

	return 'SELECT count(*) FROM part t1 ' . join ' ',
	  map { sprintf 'JOIN part t%d ON t%1$d.id = t%d.parent', $_, $_ - 1 } 2 .. $tables;
}

sub star
{
	my ($tables) = @_;

	return 'SELECT count(*) FROM sale, ' . join(', ', map { "product t$_" } 2 .. $tables) . ' WHERE '
	  . join ' AND ', map { "t$_.product_id = sale.product_id + $_" } 2 .. $tables;
}

sub time_all_planning
{
	my @small = time_planning('Planning a small join',
		2000, 'SELECT count(*) FROM store JOIN city USING (city_id)');
	my @large = map {
		(   time_planning("Planning a chain of $_ tables", 1200 / $_, chain($_)),
			time_planning("Planning a star of $_ tables", $_ > 12 ? 1 : 5, star($_)))
	} 12, 60;

	return unless @small || @large;
	print "\nTargets for planning\n";
	report_target('a small query takes at most 2% longer', 1, sub { $_[0]{on} > 1.02 * $_[0]{off} }, @small);
	report_target('a large one at most 25%', 1, sub { $_[0]{on} > 1.25 * $_[0]{off} }, @large);
	return;
}

sub time_spilling
{
	my $memory = max(int($sales / 200), 64) . 'kB';
	my @timings;

	return unless wanted('Spilling');
	for my $rows ($sales, 10 * $sales)
	{
		make_table('spilled', $rows, "g AS k, g * 7919 % $rows + 1 AS other");
		push @timings,
		  time_modes(
			"Spilling $rows rows a side (hashpart.work_mem $memory)",
			'SELECT count(*), max(a.other - b.k) FROM spilled a JOIN spilled b ON a.k = b.other',
			{ 'hashpart.work_mem' => $memory, 'hashpart.enable_agg' => 'off' }, 'force');
	}
	sql('DROP TABLE spilled');

	my $ratio = $timings[1]{force} / $timings[0]{force};
	printf "\nTen times the rows take %.1f times the time; at most 12 is %s\n", $ratio,
	  $ratio <= 12 ? 'met' : 'MISSED';
	return;
}

sub run_pgbench
{
	my ($options, @arguments) = @_;

	local $ENV{PGOPTIONS} = "$ENV{PGOPTIONS} -c log_min_messages=warning -c client_min_messages=warning $options";
	open my $pgbench, '-|', 'pgbench', @arguments or die "cannot run pgbench: $!\n";
	my $output = do { local $/ = undef; <$pgbench> };
	close $pgbench or die "pgbench failed\n";
	return $output;
}

sub time_pgbench
{
	my %options = (
		'not loaded' => '-c session_preload_libraries=',
		on => '-c hashpart.enable_join=on -c hashpart.enable_agg=on');
	my @scripts = grep { wanted("pgbench $_") } qw(select-only tpcb-like) or return;
	my @timings;

	run_pgbench('', qw(--initialize --quiet));
	for my $script (@scripts)
	{
		my $transactions = $script eq 'select-only' ? 10_000 : 2000;
		my %ms;

		Bench::Report::begin_case("pgbench $script, $transactions transactions");
		for my $variant ((sort keys %options) x Bench::repetitions())
		{
			my ($tps) = run_pgbench($options{$variant}, '--no-vacuum', "--builtin=$script",
				"--transactions=$transactions") =~ /^tps = ([\d.]+)/m;

			$ms{$variant} = min(1000 * $transactions / $tps, $ms{$variant} // ());
		}
		Bench::Report::figure(variant => $_, ms => $ms{$_}) for sort keys %ms;
		push @timings, { %ms, title => $script };
	}
	print "\nTarget for pgbench\n";
	report_target('within 2%', 1, sub { $_[0]{on} > 1.02 * $_[0]{'not loaded'} }, @timings);
	return;
}

my @queries = read_file(dirname(__FILE__) . '/planner-queries.sql') =~ s/:sales\b/$sales/gr
  =~ /^-- (\w+: .*)\n([^;]*);/gm;

sql('CREATE SCHEMA planner');
{
	local $ENV{PGOPTIONS} = '-c search_path=planner,public';

	make_tables();
	time_queries($_, @queries) for qw(4MB 1GB);
	time_all_planning();
	time_spilling();
	time_pgbench();
}
sql('DROP SCHEMA planner CASCADE');
