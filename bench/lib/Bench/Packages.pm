# The folder that bench/fetch-packages fills.
package Bench::Packages;

use strict;
use warnings;

use FindBin;

sub folder
{
	return $ENV{PACKAGES} // "$FindBin::RealBin/../build/bench-packages";
}

sub fetch
{
	system("$FindBin::RealBin/fetch-packages", folder()) == 0
	  or die "cannot fetch the packages\n";
	return;
}

1;
