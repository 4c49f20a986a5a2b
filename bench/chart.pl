#!/usr/bin/perl
# Draw the whole queries of 'make bench-sql SUITES="tpch report" CSV=file' as SVG.
#
#   bench/chart.pl NAME_OF_HOST <file >chart.svg

use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/lib";

use List::Util qw(first max uniq);

use Bench::Chart qw(bar bar_height chart read_figures text with_commas);

my ($WIDTH, $TOP, $LEFT, $LONGEST_BAR, $GAP) = (760, 76, 190, 430, 14);

# The variant, the engine, the label and the colour
my @SERIES = (
	[ 'stock',  '',    'PostgreSQL',    '#555555' ],
	[ 'DuckDB', '',    'DuckDB',        '#b8b8b8' ],
	[ 'cached', 'cpu', 'hashpart, CPU', '#1b6ca8' ],
	[ 'cached', 'gpu', 'hashpart, GPU', '#d9730d' ]);

my $host = shift // die "usage: $0 NAME_OF_HOST <file.csv >chart.svg\n";
my @figures = grep { $_->{case} =~ /^(?:Geometric mean|The reference join|Zipf|Three tables|Text keys)/ } read_figures()
  or die "the CSV file has no whole queries\n";
my $pixels = $LONGEST_BAR / max(map { $_->{speedup} || 1 } @figures);
my ($y, @bars, %is_drawn) = $TOP;

for my $case (uniq map { $_->{case} } @figures)
{
	push @bars, text($LEFT - 8, $y + 12, $case =~ s/ [(].*//r =~ s/^Geometric mean.*/TPC-H, geometric mean/r, 'text-anchor="end"');
	for my $series (@SERIES)
	{
		my ($variant, $engine, undef, $color) = @$series;
		my $figure = first { $_->{case} eq $case && $_->{variant} eq $variant && $_->{engine} eq $engine } @figures
		  or next;
		my $speedup = $figure->{speedup} || 1;

		push @bars, bar($LEFT, $y, $speedup * $pixels, $color,
			sprintf '%.0f&#215; (%s ms)', $speedup, with_commas(sprintf '%.0f', $figure->{ms}));
		$is_drawn{$series} = 1;
		$y += bar_height() + 1;
	}
	$y += $GAP;
}

my @drawn = grep { $is_drawn{$_} } @SERIES;

print chart($WIDTH, $y, "Times as fast as PostgreSQL, on cached tables ($host)",
	(map { bar($LEFT + 130 * $_, 42, bar_height(), @{ $drawn[$_] }[ 3, 2 ]) } 0 .. $#drawn), @bars);
