# What a suite in bench/sql/ is written with.
#
#   compare('Count rows', { rows => $rows },
#       stock('scan', 'SELECT count(*) FROM s'),
#       hashpart('offsets', "SELECT sum(row_count) FROM hashpart_offsets(...)"));
#
# Each variant runs in a new connection, a hashpart one once for each engine.
# All must return the same rows, and speed-ups are over the first.  Options, of
# a whole case or as further arguments of one variant:
#
#   rows       how many are processed, for the time a row
#   set        { setting => value }
#   before     SQL to run, untimed, before each run
#   check      SQL to run, untimed, afterwards; its rows are the ones compared
#   expect     the rows that are right, where no variant shows them
#   plan       a pattern that EXPLAIN must match
#   parallel   true if hashpart must launch workers; a plan's always must
#   spills     whether hashpart must, or must not, use temporary files
#   cached     the least share of the rows that must come from the cache; without
#              this option hashpart.cache is off
#   same       a function that compares two results, if they need not be equal
#   describe   a function of the session and the SQL that says what hashpart did,
#              in place of the checks and figures of hashpart_last_run()
#   connection a session with another database, to use in place of a new one
package Bench;

use strict;
use warnings;

use Exporter   qw(import);
use JSON::PP   qw(decode_json);
use List::Util qw(first max min);

use Bench::Machine;
use Bench::Report;
use Bench::Session;

our @EXPORT_OK = qw(attempt compare engines hashpart reference_rows session
  sql stock wanted workers);

# A statement that takes this long is not worth repeating.
my $SLOW_MS = 5000;

my @engines;

sub number_option
{
	my ($name, $default, $least) = @_;
	my $value = $ENV{$name} // return $default;

	die "$name must be a whole number, at least $least\n"
	  if $value !~ /^\d+$/ || $value < $least;
	return $value;
}

sub workers
{
	return number_option('WORKERS', Bench::Machine::cores() - 1, 0);
}

sub reference_rows
{
	my $rows =
	  number_option('ROWS', 4_000_000 * min(Bench::Machine::cores(), 16), 100);

	return $rows - $rows % 4;
}

sub repetitions { return number_option('REPEAT', 3, 1); }
sub engines     { return @engines; }

sub session
{
	my (%settings) = @_;

	return Bench::Session->new(%settings);
}

sub sql
{
	my ($statements) = @_;

	return session()->query($statements);
}

# Lets a suite skip the set-up of a case that ONLY leaves out.
sub wanted
{
	my ($title) = @_;

	return !$ENV{ONLY} || $title =~ /$ENV{ONLY}/i;
}

sub is_left_out
{
	my ($variant) = @_;

	return $ENV{WITHOUT}
	  && join(', ', $variant->{variant}, $variant->{engine} // ()) =~ /$ENV{WITHOUT}/i;
}

# Reports a failure of the code and carries on.
sub attempt
{
	my ($code) = @_;

	local $SIG{PIPE} = 'IGNORE';
	eval { $code->(); 1 } or Bench::Report::problem($@);
	return;
}

sub start
{
	sql('CREATE EXTENSION hashpart');

	my $status = decode_json(sql('SELECT to_json(s) FROM hashpart_status() s'));
	my $gpu =
	  $status->{gpu_available} ? $status->{device} : "none ($status->{reason})";

	@engines = split ' ',
	  $ENV{ENGINES} // ($status->{gpu_available} ? 'cpu gpu' : 'cpu');
	Bench::Report::start(
		'Host:   ' . Bench::Machine::describe(),
		"GPU:    $gpu",
		sql(<<~'SQL'),
			SELECT format('Server: PostgreSQL %s, %s workers, work_mem %s a process, hashpart.work_mem %s in all',
				VARIADIC array_agg(current_setting(name) ORDER BY position))
			FROM unnest('{server_version, max_parallel_workers_per_gather, work_mem, hashpart.work_mem}'::text[])
				WITH ORDINALITY AS settings(name, position)
			SQL
		sprintf('Times:  best of %d, or one run if over %d s; phases in ms',
			repetitions(), $SLOW_MS / 1000));
	return;
}

sub stock
{
	my ($name, $sql, %options) = @_;

	return { %options, variant => $name, sql => $sql };
}

sub hashpart
{
	my (@arguments) = @_;

	return map { stock(@arguments, engine => $_) } @engines;
}

# Before PostgreSQL 18 only EXPLAIN ANALYZE, which would take another run, and
# the server's log tell how many workers a statement got.
sub workers_logged_since
{
	my ($position) = @_;

	open my $log, '<', $ENV{HASHPART_SERVER_LOG}
	  or die "cannot read the server's log: $!\n";
	seek $log, $position, 0;
	my $count = grep { /starting background worker process "parallel/ } <$log>;
	close $log;
	return $count;
}

sub run_once
{
	my ($session, $variant) = @_;
	my %run;

	$session->query($variant->{before}) if $variant->{before};
	my $position = -s $ENV{HASHPART_SERVER_LOG};
	my ($ms, $result) = $session->timed_query($variant->{sql});
	my $workers = workers_logged_since($position);

	if ($variant->{engine} && !$variant->{describe})
	{
		my $json = $session->query(
			'SELECT to_jsonb(r) || to_jsonb(c) FROM hashpart_last_run() r, hashpart_last_cache_use() c');
		%run = %{ decode_json($json || '{}') };
	}
	$result = $session->query($variant->{check}) if $variant->{check};
	return { %run, ms => $ms, result => $result, workers => $workers };
}

sub check_run
{
	my ($variant, $run, $plan) = @_;
	my $planned = max($variant->{engine} && $variant->{parallel} ? 1 : 0,
		$plan =~ /Workers Planned: (\d+)/g);
	my $same = $variant->{same} // sub { $_[0] eq $_[1] };

	die "returned $run->{result}, not $variant->{expect}\n"
	  unless $same->($variant->{expect}, $run->{result});
	return if $variant->{describe};

	die "launched $run->{workers} workers\n"
	  if $run->{workers} < min($planned, workers());
	return unless $variant->{engine};

	die "did not use hashpart\n" unless $run->{engine};
	die "ran on the $run->{engine}\n"
	  unless grep { $_ eq $variant->{engine} } 'auto', $run->{engine};
	die "took only $run->{cached_rows} rows from the cache: $run->{reason}\n"
	  if $run->{cached_rows} < ($variant->{cached} // 0) * $run->{row_count};
	die "spilled $run->{spilled_bytes} bytes\n"
	  if defined $variant->{spills}
	  && ($variant->{spills} xor $run->{spilled_bytes});
	return;
}

# Returns the fastest run.
sub measure
{
	my ($variant) = @_;
	my $session = $variant->{connection} // session(
		%{ $variant->{set} },
		'hashpart.cache' => defined $variant->{cached} ? 'manual' : 'off',
		$variant->{engine} ? ('hashpart.engine' => $variant->{engine}) : ());
	my $plan =
		!$variant->{connection} && $variant->{sql} =~ /^\s*(?:SELECT|WITH|INSERT)\b/i
	  ? $session->query("EXPLAIN $variant->{sql}")
	  : '';
	my @runs;

	die "has the wrong plan:\n$plan\n"
	  if $variant->{plan} && $plan !~ $variant->{plan};
	for (1 .. repetitions())
	{
		push @runs, run_once($session, $variant);
		$variant->{expect} //= $runs[0]{result};
		check_run($variant, $runs[-1], $plan);
		last if $runs[-1]{ms} > $SLOW_MS;
	}
	my ($best) = sort { $a->{ms} <=> $b->{ms} } @runs;
	$best->{note} = $variant->{describe}->($session, $variant->{sql})
	  if $variant->{describe};
	return { %$best, runs => scalar @runs };
}

# Where the first variant is hashpart's too, like is compared with like.
sub baseline
{
	my ($engine, @figures) = @_;

	return first(
		sub {
			$_->{variant} eq $figures[0]{variant}
			  && ($_->{engine} // '') eq ($engine // '');
		},
		@figures) // $figures[0];
}

# Returns the figures, each with its result.
sub compare
{
	my ($title, $options, @variants) = @_;
	my @figures;

	return unless wanted($title);
	Bench::Report::begin_case($title);
	for my $given (grep { !is_left_out($_) } @variants)
	{
		my %variant = (
			expect => @figures ? $figures[0]{result} : undef,
			%$options, %$given,
			set => { map { %{ $_->{set} // {} } } $options, $given });
		my $run = eval { measure(\%variant) };

		if (!$run)
		{
			Bench::Report::problem(
				join ' ', $variant{variant}, $variant{engine} // (), $@);
			next;
		}
		my %figure = (%$run, %variant{qw(variant engine rows)});
		$figure{engine} .= " ($run->{engine})" if ($figure{engine} // '') eq 'auto';
		$figure{speedup} = baseline($figure{engine}, @figures)->{ms} / $run->{ms}
		  if @figures;
		Bench::Report::figure(%figure);
		push @figures, \%figure;
	}
	return @figures;
}

1;
