#!/usr/bin/perl
# Draw the grid suite of "make bench-gpu CSV=file" as SVG.
#
#   bench/gpu/chart.pl NAME_OF_GPU <file >chart.svg

use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use List::Util qw(max);

use Bench::Chart qw(bar bar_height chart read_figures text with_commas);

my %COLOR = (ours => '#1b6ca8', baseline => '#b8b8b8');
my ($WIDTH, $HEIGHT) = (860, 400);
my ($PANEL_WIDTH, $TOP, $ROW_HEIGHT) = (420, 96, 42);
my ($LABEL_WIDTH, $LONGEST_BAR) = (92, 250);

sub panel
{
	my ($left, $pixels_per_ms, @cases) = @_;
	my $x = $left + $LABEL_WIDTH;
	my $y = $TOP;
	my $bold = 'font-weight="bold"';
	my $svg = text($x, $y - 12, 8 * $cases[0]{key_bytes} . '-bit keys', $bold)
	  . text($x - 8, $y - 12, 'partitions', 'text-anchor="end"');

	for my $case (@cases)
	{
		my ($ours, $baseline) = @$case{qw(ours_ms baseline_ms)};
		my $partitions = with_commas($case->{partitions});

		$svg .= text($x - 8, $y + 20, $partitions, 'text-anchor="end"');
		$svg .= bar($x, $y, $ours * $pixels_per_ms, $COLOR{ours},
			sprintf '%.2f (%.2f&#215;)', $ours, $baseline / $ours);
		$svg .= bar($x, $y + bar_height() + 1, $baseline * $pixels_per_ms,
			$COLOR{baseline}, sprintf '%.2f', $baseline);
		$y += $ROW_HEIGHT;
	}
	return $svg;
}

my $gpu = shift // die "usage: $0 NAME_OF_GPU <file.csv >chart.svg\n";
my @cases = grep { $_->{suite} eq 'grid' } read_figures()
  or die "the CSV file has no rows of the grid suite\n";
my $pixels_per_ms =
  $LONGEST_BAR / max(map { @$_{qw(ours_ms baseline_ms)} } @cases);
my $title = sprintf 'Milliseconds to partition %.0f million keys (%s)', $cases[0]{rows} / 1e6, $gpu;

print chart(
	$WIDTH, $HEIGHT, $title,
	bar(20,  40, bar_height(), $COLOR{ours},     'hashpart'),
	bar(120, 40, bar_height(), $COLOR{baseline}, 'hash + CUB'),
	panel(0,            $pixels_per_ms, grep { $_->{key_bytes} == 4 } @cases),
	panel($PANEL_WIDTH, $pixels_per_ms, grep { $_->{key_bytes} == 8 } @cases));
