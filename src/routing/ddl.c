/*
 * ddl.c
 *		What creating partitions and replacing them have in common.
 *
 * Tables are made and altered by ordinary statements, so that privileges and
 * event triggers apply as if the user had typed them.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "routing/ddl.h"
#include "sql/arguments.h"

/* The lock table can outgrow its nominal size, but not by this factor. */
#define LOCK_TABLE_SLACK 4

int
hp_arg_modulus(FunctionCallInfo fcinfo, int number)
{
	int modulus = DatumGetInt32(hp_arg_not_null(fcinfo, number, "modulus"));
	int64 locks =
		(int64) max_locks_per_xact * (MaxBackends + max_prepared_xacts);

	if (modulus < 1 || modulus > HP_MAX_PARTITIONS)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("modulus must be between 1 and %d, not %d",
							   HP_MAX_PARTITIONS, modulus)));

	/* Otherwise a slip of the finger would fail only after many minutes. */
	if (modulus > LOCK_TABLE_SLACK * locks)
		ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
						errmsg("cannot lock %d partitions in one transaction",
							   modulus),
						errhint("Raise max_locks_per_transaction.")));
	return modulus;
}

void
hp_run_ddl(const char *format, ...)
{
	StringInfoData statement;
	int status;

	SPI_connect();
	initStringInfo(&statement);
	for (;;)
	{
		va_list arguments;
		int needed;

		va_start(arguments, format);
		needed = appendStringInfoVA(&statement, format, arguments);
		va_end(arguments);
		if (needed == 0)
			break;
		enlargeStringInfo(&statement, needed);
	}

	status = SPI_execute(statement.data, false, 0);
	if (status != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\": %s", statement.data,
			 SPI_result_code_string(status));
	SPI_finish();
}

char *
hp_sql_name(Oid relation)
{
	char *name = get_rel_name(relation);

	if (name == NULL)
		elog(ERROR, "cache lookup failed for relation %u", relation);
	return quote_qualified_identifier(
		get_namespace_name(get_rel_namespace(relation)), name);
}

/* A table's row type needs the name too. */
static bool
name_is_taken(const char *name, Oid schema)
{
	return OidIsValid(get_relname_relid(name, schema)) ||
		   SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name),
								 ObjectIdGetDatum(schema));
}

/* ChooseRelationName() would turn t_1 into t_11, which is another's name. */
char *
hp_choose_table_name(const char *parent, const char *suffix, Oid schema)
{
	char *name = makeObjectName(parent, NULL, suffix);

	for (int attempt = 1; name_is_taken(name, schema); attempt++)
		name = makeObjectName(parent, NULL, psprintf("%s_%d", suffix, attempt));
	return name;
}

void
hp_set_owner(Oid table, Oid owner)
{
	if (owner != GetUserId())
		hp_run_ddl("ALTER TABLE %s OWNER TO %s", hp_sql_name(table),
				   quote_identifier(GetUserNameFromId(owner, false)));
}
