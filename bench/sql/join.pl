# HashpartJoin beside the stock plan, and beside DuckDB on its own storage if
# the program "duckdb" is on the path.
use strict;
use warnings;

use File::Spec;
use File::Temp qw(tempdir);
use List::Util qw(any min);

use Bench qw(attempt compare hashpart reference_rows sql stock wanted workers);
use Bench::Report;
use Bench::Tables qw(make_table reference_tables);

my $rows = reference_rows();
my $keys = $rows / 4;
my $uniform = "((hashint8(g)::int8 + 2147483648) % $keys)";

# The key of rank n has a share of the rows that is in proportion to 1 / n.
my $zipf = "floor($keys ^ (hashint8(g) / 4294967296::float8 + 0.5))::int8 % $keys";

# At full size the planner has to choose the node by itself.
my $enable_join = $ENV{ROWS} ? 'force' : 'on';

my %tables = (
	s_zipf  => [ $rows, "$zipf AS k, g AS v" ],
	r_text  => [ $keys, "'key-' || (g - 1) * 7919 % $keys AS k, g - 1 AS v" ],
	s_text  => [ $rows, "'key-' || $uniform AS k, g AS v" ],
	third   => [ $keys, "(g - 1) * 104729 % $keys AS k, g AS v" ],
	one_key => [ 50_000, '1 AS k' ],
	small   => [ 1000, 'g AS k, g AS v' ],
	indexed => [ $keys, 'g AS k, g AS v' ]);

my $folder = tempdir(CLEANUP => 1);    # for DuckDB's input

sub need_tables
{
	my (@names) = @_;

	for my $name (grep { !sql("SELECT to_regclass('$_')") } @names)
	{
		$tables{$name} ? make_table($name, @{ $tables{$name} }) : reference_tables($name);
		sql('CREATE INDEX ON indexed (k)') if $name eq 'indexed';
	}
	return;
}

sub drop_tables
{
	my (@names) = @_;

	sql('DROP TABLE IF EXISTS ' . join ', ', @names);
	unlink map { glob "'$folder'/$_.*.csv" } @names;
	return;
}

# Every core writes a range of the table's pages to a file of its own.
sub export_table
{
	my ($name) = @_;
	my $pages = sql("SELECT pg_relation_size('$name') / current_setting('block_size')::int");
	my $step = int($pages / (workers() + 1)) + 1;
	my @writers;

	for my $part (0 .. workers())
	{
		my $range = sprintf q{ctid >= '(%d,0)' AND ctid < '(%d,0)'}, $part * $step, ($part + 1) * $step;

		open $writers[$part], '-|', qw(psql -Xq -v ON_ERROR_STOP=1), '-o', "$folder/$name.$part.csv",
		  '-c', 'SET log_min_messages = warning',
		  '-c', "COPY (SELECT * FROM $name WHERE $range) TO STDOUT (FORMAT csv, HEADER)"
		  or die "cannot run psql: $!\n";
	}
	close $_ or die "cannot export $name\n" for @writers;
	return;
}

# The tables are loaded into DuckDB's memory first, which is not timed.
sub time_duckdb
{
	my ($query, $expected, @names) = @_;
	my @commands = ('SET threads = ' . (workers() + 1));

	for my $name (@names)
	{
		export_table($name) unless -e "$folder/$name.0.csv";
		push @commands, "CREATE TABLE $name AS FROM read_csv('$folder/$name.*.csv')";
	}
	push @commands, '.timer on', ($query) x Bench::repetitions();

	my $script = "$folder/script.sql";
	open my $input, '>', $script or die "cannot write $script: $!\n";
	print {$input} map { /^\./ ? "$_\n" : "$_;\n" } @commands;
	close $input or die "cannot write $script: $!\n";

	open my $duckdb, '-|', qw(duckdb -bail -list -noheader -f), $script
	  or die "cannot run duckdb: $!\n";
	chomp(my @lines = <$duckdb>);
	close $duckdb or die "duckdb failed\n";

	die "DuckDB returned $lines[0], not $expected\n" if $lines[0] ne $expected;
	return 1000 * min(map { /^Run Time.* real ([\d.]+)/ } @lines);
}

sub large_join
{
	my ($title, $query, @names) = @_;

	$title .= " ($keys and $rows rows)";
	return unless wanted($title);
	need_tables(@names);

	# The stock plan's rows and time are the reference for DuckDB too.
	my ($baseline) = compare(
		$title,
		{ rows => $rows },
		stock('stock', $query),
		hashpart('HashpartJoin', $query,
			set => { 'hashpart.enable_join' => $enable_join },
			plan => qr/HashpartJoin/));
	return unless $baseline && any { -x "$_/duckdb" } File::Spec->path;

	attempt(
		sub {
			my $ms = time_duckdb($query, $baseline->{result}, @names);

			Bench::Report::figure(variant => 'DuckDB', ms => $ms, rows => $rows,
				speedup => $ms && $baseline->{ms} / $ms);
		});
	return;
}

# A short query is planned and run many times for one figure.
sub unsuited_join
{
	my ($title, $times, $query, @names) = @_;
	my $loop = "DO \$\$ BEGIN FOR i IN 1 .. $times LOOP EXECUTE '$query'; END LOOP; END \$\$";

	return unless wanted($title);
	need_tables(@names);
	compare($title, $times > 1 ? { check => $query } : {},
		map { stock("enable_join = $_", $times > 1 ? $loop : $query, set => { 'hashpart.enable_join' => $_ }) } qw(off on));
	return;
}

large_join('The reference join',
	'SELECT count(*), sum(r.v + s.v) FROM r JOIN s USING (k)', qw(r s));
large_join('Zipf keys',
	'SELECT count(*), sum(r.v + s.v) FROM r JOIN s_zipf s USING (k)', qw(r s_zipf));
drop_tables('s_zipf');
large_join('Text keys',
	'SELECT count(*), sum(r.v + s.v) FROM r_text r JOIN s_text s USING (k)', qw(r_text s_text));
drop_tables(qw(r_text s_text));
large_join('Three tables',
	'SELECT count(*), sum(r.v + s.v + t.v) FROM r JOIN s USING (k) JOIN third t ON t.k = r.v',
	qw(r s third));

# Every worker must share the one key.  This is slow, so it takes ONLY='one key'.
my $overflow = 'More than 2^31 rows from one key';

if ($ENV{ONLY} && wanted($overflow))
{
	need_tables('one_key');
	compare($overflow, { rows => 50_000**2, expect => 50_000**2 },
		hashpart('HashpartJoin', 'SELECT count(*) FROM one_key a JOIN one_key b USING (k)',
			set => { 'hashpart.enable_join' => 'force', parallel_setup_cost => 0 }));
}

unsuited_join('A small join, 300 times', 300,
	'SELECT count(*), sum(a.v + b.v) FROM small a JOIN small b USING (k)', 'small');
unsuited_join('A selective join', 1,
	'SELECT count(*), sum(r.v + s.v) FROM r JOIN s USING (k) WHERE r.v < 1000', qw(r s));
unsuited_join('An index-friendly join, 300 times', 300,
	'SELECT count(*), sum(a.v + b.v) FROM small a JOIN indexed b USING (k)', qw(small indexed));
drop_tables(qw(third one_key small indexed));
