# Random queries, with the plan nodes off and forced, must print the same rows or
# fail with the same SQLSTATE.  And the engine must have done the work.  Half of
# them go to the GPU, which is emulated unless the tests require one.
#
#   SEED=n               of the data and the queries (default 1)
#   QUERIES=n            how many (default 10,000)
#   KEEP_FAILURES=file   gets the tables and the failing queries, as a script for
#                        psql; a relative name is taken from log/
#   CANDIDATE=stock      compare two stock plans, which tests the generator
use strict;
use warnings;

use File::Spec;
use IPC::Run;
use JSON::PP   qw(decode_json);
use List::Util qw(any min);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

use Differential::Query  qw(random_query);
use Differential::Random qw(chance);
use Differential::Schema qw(cached_tables schema_sql);

# The least share of a feature's queries that must run wholly in the engine.  A
# query has many features, and one that the engine lacks spoils it for all.
my %LEAST_SHARE = (
	'any query on the cpu' => 0.6,
	'any query on the gpu' => 0.6,
	'any other feature' => 0.35,
	'extreme values' => 0.3,
	'little memory' => 0,
	'correlated aggregate' => 0.2,
	'set operation' => 0.15,

	# The scans beneath these are chosen by cost, and these tables are small.
	'NOT IN' => 0.05,
	'EXISTS under OR' => 0.05);

# A feature with fewer queries than this is left to chance.
my $ENOUGH_QUERIES = 50;

my $CONNECTIONS = 2;
my $QUERIES_A_SHARE = 250;
my $FAILURES_SHOWN = 10;

my $seed = $ENV{SEED} // 1;
my $query_count = $ENV{QUERIES} // 10_000;
my $against_stock = ($ENV{CANDIDATE} // '') eq 'stock';
my $keep_file = $ENV{KEEP_FAILURES}
  && File::Spec->rel2abs($ENV{KEEP_FAILURES}, $PostgreSQL::Test::Utils::log_path);

# A nested loop that was misjudged would take longer than a hundred other queries.
my %reference = (enable_nestloop => 'off');
my %candidate = (
	enable_nestloop => 'on',
	$against_stock
	? map { ("enable_$_" => 'off') } qw(hashjoin hashagg)
	: map { ("hashpart.enable_$_" => 'force') } qw(join agg));

my %is_cached = map { $_ => 1 } cached_tables();
my (%by_feature, %obstacles, %totals);

my $node = PostgreSQL::Test::Cluster->new('differential');

$ENV{PGCLIENTENCODING} = 'UTF8';
$ENV{HASHPART_TEST_SERVICE} = $ENV{HASHPART_REQUIRE_GPU} ? 0 : 1;
$node->init(extra => [qw(--encoding=UTF8 --locale=C)]);
$node->append_conf('postgresql.conf', <<~"CONF");
	session_preload_libraries = hashpart
	plan_cache_mode = force_generic_plan
	cursor_tuple_fraction = 1
	timezone = 'CET-1CEST,M3.5.0,M10.5.0/3'
	statement_timeout = ${PostgreSQL::Test::Utils::timeout_default}s
	shared_buffers = 32MB
	work_mem = 32MB
	autovacuum = off
	jit = off
	log_statement = none
	CONF
$node->start;

sub literal
{
	my ($text) = @_;

	return "'" . $text =~ s/'/''/gr . "'";
}

sub set_commands
{
	my ($command, %settings) = @_;

	return join '', map { "$command $_ = '$settings{$_}';\n" } sort keys %settings;
}

sub set_up
{
	my $schema = "CREATE EXTENSION hashpart;\n" . schema_sql($seed);
	my %sides = (reference => \%reference, candidate => \%candidate);

	$node->safe_psql('postgres', join "\n", $schema, slurp_file('test/fixtures/differential.sql'),
		map {
			"CREATE FUNCTION use_$_() RETURNS void LANGUAGE sql AS "
			  . literal(set_commands('SET LOCAL', %{ $sides{$_} })) . ';'
		} sort keys %sides);
	return unless $keep_file;

	unlink $keep_file;
	append_to_file($keep_file,
		    "LOAD 'hashpart';\n$schema"
		  . set_commands('SET', %candidate,
			map { $_ => $node->safe_psql('postgres', "SHOW $_") } qw(plan_cache_mode timezone)));
	return;
}

sub new_query
{
	my $query = random_query();

	$query->{arguments} = join ', ', @{ $query->{arguments} };
	$query->{memory} = chance(0.02) ? '64kB' : '256MB';
	$query->{engine} = chance(0.5) ? 'cpu' : 'gpu';
	push @{ $query->{features} }, "any query on the $query->{engine}", $query->{memory} eq '64kB' ? 'little memory' : ();
	return $query;
}

sub report_failure
{
	my ($kind, $query, $details) = @_;
	my $script = "SET hashpart.work_mem = '$query->{memory}';\nSET hashpart.engine = $query->{engine};\n"
	  . ($query->{arguments}
		? "DEALLOCATE ALL;\nPREPARE q AS $query->{sql};\nEXECUTE q ($query->{arguments});"
		: "$query->{sql};");

	utf8::encode($details);
	diag "\n$kind, with SEED=$seed:\n$script\n$details" if $totals{$kind}++ < $FAILURES_SHOWN;
	append_to_file($keep_file, "\n" . "$kind\n$details" =~ s/^/-- /mgr . "\n$script\n") if $keep_file;
	return;
}

# What kept a plan from running wholly in the engine.  Stock nodes may sort, and
# read what is not cached.
sub obstacles_in
{
	my ($query, @nodes) = @_;
	my $is_lateral = any { $_ eq 'LATERAL' } @{ $query->{features} };
	my @redone = grep { $_->{engine} eq 'stock' } @nodes;

	return map { "redone: $_" } (grep { $_ } map { $_->{reason} } @redone)[0] // 'no reason' if @redone;
	return map { "stock $_->{name}" } grep {
		     $_->{name} =~ /^(?:Aggregate|Group|Hash Join|Merge Join)$/
		  || $_->{name} eq 'Nested Loop' && !$is_lateral
		  || $_->{name} !~ /^Hashpart/ && $is_cached{ $_->{table} }
	} @nodes;
}

sub tally
{
	my ($query, $result) = @_;
	my @nodes = map {
		my %fields;

		@fields{qw(name table engine cached heap reason)} = split /[|]/, $_, 6;
		\%fields;
	} @{ $result->{nodes} };
	my %found = map { $_ => 1 } obstacles_in($query, @nodes);
	my $used = any { $_->{engine} eq $query->{engine} } @nodes;

	report_failure('mismatch', $query, $result->{mismatch}) if $result->{mismatch};
	report_failure('unintended error', $query, $result->{error}) if $result->{error} && !$query->{may_fail};
	$totals{errors}++ if $result->{error};
	$totals{'with rows'}++ if $result->{rows};
	$totals{'mixed scans'} += grep { $_->{cached} && $_->{heap} } @nodes;

	# The query failed, or the planner left nothing for an engine to do.
	return unless $used || %found;

	$obstacles{$_}++ for keys %found;
	for my $counts (map { $by_feature{$_} //= { whole => 0, part => 0 } } @{ $query->{features} })
	{
		$counts->{queries}++;
		$counts->{ %found ? 'part' : 'whole' }++ if $used;
	}
	return;
}

sub start_share
{
	my ($name, @queries) = @_;
	my $path = "$PostgreSQL::Test::Utils::tmp_check/$name";

	append_to_file("$path.sql", join '', map {
		sprintf "SELECT try(%s, %s, %s, %s, %s);\n", map { literal($_) } @$_{qw(sql arguments)},
		  $_->{ordered} ? 'true' : 'false', @$_{qw(memory engine)}
	} @queries);
	return {
		path => $path,
		queries => \@queries,
		psql => IPC::Run::start(
			[ qw(psql -XAtq -v ON_ERROR_STOP=1 -d), $node->connstr('postgres'), '-f', "$path.sql" ],
			'>', "$path.out", '2>', "$path.err")
	};
}

# After a crash or a hang, the first query with no answer is a suspect.
sub finish_share
{
	my ($share) = @_;
	my @queries = @{ $share->{queries} };

	$share->{psql}->finish;
	tally(shift @queries, decode_json($_)) for split /\n/, slurp_file("$share->{path}.out");
	report_failure('no answer', $queries[0], slurp_file("$share->{path}.err")) if @queries;
	unlink map { "$share->{path}.$_" } qw(sql out err);
	return;
}

sub run_queries
{
	my $left = $query_count;
	my @running;

	# The next share is made while the others run.
	while ($left > 0 && !$totals{'no answer'})
	{
		my @queries = map { new_query() } 1 .. min($left, $QUERIES_A_SHARE);

		finish_share(shift @running) if @running == $CONNECTIONS;
		push @running, start_share("share_$left", @queries) unless $totals{'no answer'};
		$left -= @queries;
	}
	finish_share($_) for @running;
	return;
}

sub check_engine_shares
{
	my @commonest = sort { $obstacles{$b} <=> $obstacles{$a} || $a cmp $b } keys %obstacles;

	note sprintf '%-28s %8s %8s %8s', 'in the engine', 'queries', 'wholly', 'in part';
	note sprintf '%-28s %8d %8d %8d', $_, @{ $by_feature{$_} }{qw(queries whole part)} for sort keys %by_feature;
	note sprintf '%8d %s', $obstacles{$_}, $_ for splice @commonest, 0, 20;

	for my $feature (sort grep { $by_feature{$_}{queries} >= $ENOUGH_QUERIES } keys %by_feature)
	{
		cmp_ok($by_feature{$feature}{whole} / $by_feature{$feature}{queries},
			'>=', $LEAST_SHARE{$feature} // $LEAST_SHARE{'any other feature'},
			"the engine runs queries: $feature");
	}
	ok($totals{'mixed scans'}, 'scans take rows from both the cache and the heap');
	return;
}

srand $seed;
set_up();
run_queries();
note "SEED=$seed: ", join ', ', map { "$totals{$_} $_" } sort keys %totals;

is($totals{'no answer'} // 0, 0, 'every query ends');
is($totals{mismatch} // 0, 0, 'rows and SQLSTATEs agree');
is($totals{'unintended error'} // 0, 0, 'only queries that are meant to can fail');
cmp_ok($totals{'with rows'}, '>', 0.6 * $query_count, 'most queries return rows');
ok($totals{errors}, 'some queries fail') if $query_count >= 1000;
check_engine_shares() unless $against_stock;

$node->stop;
done_testing();
