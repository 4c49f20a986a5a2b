# Every example in the manual runs, and those with a prompt print what they show.
# The sharding guide has a test of its own.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('examples');

$node->init;
$node->append_conf('postgresql.conf',
	"session_preload_libraries = hashpart\nhashpart.enable_join = on\n"
	  . 'client_min_messages = warning');
$node->start;

my $has_file_fdw = -e $node->config_data('--pkglibdir') . '/file_fdw.so';

sub without_padding
{
	my ($table) = @_;

	return $table =~ s/ +$//mgr =~ s/\n(\(\d+ rows?\))?\s*\z//r;
}

for my $page ('README.md', grep { !/sharding/ } glob 'docs/*.md')
{
	my $text = slurp_file($page);
	my @blocks = grep { /\A(?:sql\n|\n=# )/ } $text =~ /^```(.*?)^```/msg;

	next unless @blocks;
	$node->safe_psql('postgres', 'DROP DATABASE IF EXISTS page; CREATE DATABASE page');
	$node->safe_psql('page', 'CREATE EXTENSION hashpart')
	  if $text !~ /^CREATE EXTENSION hashpart/m;

	for my $block (grep { $has_file_fdw || !/file_fdw/ } @blocks)
	{
		my ($query, $shown) = $block =~ /\A\n=# (.*?;)\n(.*)/s;
		my $sql = $query // $block =~ s/\Asql\n//r;
		my $name = "$page: " . ($sql =~ s/\n.*//sr);
		my (undef, $output, $errors) = $node->psql('page', $sql,
			extra_params => [qw(-P format=aligned -P tuples_only=off)]);

		is($errors, '', "$name runs");
		is(without_padding($output), without_padding($shown), "$name prints that")
		  if defined $shown;
	}
}

done_testing();
