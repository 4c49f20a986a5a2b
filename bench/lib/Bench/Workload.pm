# What the suites with a schema and a set of queries share.
package Bench::Workload;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(reduce sum);

use Bench qw(session workers);
use Bench::Machine;
use Bench::Report;
use Bench::Tables qw(cache_table);

our @EXPORT_OK = qw(freeze_and_cache read_statements side_by_side summarize);

sub read_statements
{
	my ($path) = @_;

	return Bench::Machine::first_match(qr/(.*);/s, '<', $path);
}

# Each statement in a connection of its own
sub side_by_side
{
	my (@statements) = @_;
	my @sessions = map {
		session(maintenance_work_mem => '1GB', max_parallel_maintenance_workers => workers())
	} @statements;

	$sessions[$_]->start($statements[$_]) for 0 .. $#statements;
	$_->finish for @sessions;
	return;
}

sub geometric_mean
{
	my (@values) = @_;

	return exp(sum(map { log } @values) / @values);
}

# Takes each query's figures, of which a variant that failed has none.
sub summarize
{
	my ($scale, @queries) = @_;
	my (@names, %figures);

	for my $figure (map { @$_ } @queries)
	{
		my $name = join ', ', $figure->{variant}, $figure->{engine} // ();

		push @names, $name unless $figures{$name};
		push @{ $figures{$name} }, $figure;
	}
	my @complete = grep { @$_ == @queries } @figures{@names};
	return unless @complete;

	my ($first, @others) = @complete;
	my $mean_ms = sub { geometric_mean(map { $_->{ms} } @{ $_[0] }) };

	Bench::Report::begin_case('Geometric mean of ' . @queries . " queries (scale $scale)");
	for my $series (@complete)
	{
		Bench::Report::figure(
			%{ $series->[0] }{qw(variant engine)},
			ms => $mean_ms->($series),
			speedup => $series != $first && $mean_ms->($first) / $mean_ms->($series));
	}
	Bench::Report::begin_case("The least speed-up (scale $scale)");
	for my $series (@others)
	{
		my $worst = reduce { $a->{speedup} <= $b->{speedup} ? $a : $b } @$series;

		Bench::Report::figure(%$worst{qw(variant engine ms speedup)}, note => $worst->{query});
	}
	return;
}

sub freeze_and_cache
{
	my (@tables) = @_;

	# One ANALYZE's snapshot would keep another's VACUUM from freezing.
	side_by_side(map { "VACUUM (FREEZE) $_" } @tables);
	side_by_side(map { "ANALYZE $_" } @tables);
	cache_table($_) for @tables;
	return;
}

1;
