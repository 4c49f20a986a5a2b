# What the benchmarks need to know of the hardware.
package Bench::Machine;

use strict;
use warnings;

sub first_match
{
	my ($pattern, $mode, @source) = @_;

	open my $input, $mode, @source or die "cannot read @source: $!\n";
	my $text = do { local $/ = undef; <$input> };
	close $input;
	return ($text =~ $pattern)[0];
}

sub cores
{
	return first_match(qr/(\d+)/, '-|', 'nproc');
}

sub memory_mb
{
	return first_match(qr/^MemTotal:\s*(\d+)/m, '<', '/proc/meminfo') / 1024;
}

sub describe
{
	my $model = first_match(qr/^model name\s*:\s*(.*)/m, '<', '/proc/cpuinfo');

	return sprintf '%s, %d cores, %.0f GiB', $model // 'unknown processor',
	  cores(), memory_mb() / 1024;
}

# A container's /dev/shm is often too small for a parallel hash join.
sub shared_memory_type
{
	my $size_mb = first_match(qr/(\d+)$/, '-|', qw(df -m --output=size /dev/shm));

	return ($size_mb // 0) >= memory_mb() / 3 ? 'posix' : 'sysv';
}

1;
