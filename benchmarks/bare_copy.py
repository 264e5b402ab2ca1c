"""The least that an import could cost: PostgreSQL copies the stored rows back from its own dump, and indexes them."""

import time

from locpromo.bootstrap import ready

CHUNK = 2**20


def main() -> None:
    """Print the seconds that copying and indexing the one data set's tables takes."""
    from django.db import connection, transaction

    from apps.datasets import partitions
    from apps.datasets.models import Dataset
    from locpromo.storage import scratch_folder

    seconds, dataset = 0.0, Dataset.objects.get()
    with scratch_folder() as folder, connection.cursor() as cursor, transaction.atomic():
        for model in partitions.MODELS:
            table, dump = partitions.name_of(model, dataset), folder / "rows.csv"
            with cursor.copy(f"COPY {table} TO STDOUT (FORMAT csv)") as copy, dump.open("wb") as file:
                file.writelines(copy)
            indexes = cursor.execute("SELECT indexdef FROM pg_indexes WHERE tablename = %s", [table]).fetchall()
            start = time.perf_counter()
            cursor.execute(f"CREATE TABLE bare_{table} (LIKE {table})")
            with cursor.copy(f"COPY bare_{table} FROM STDIN (FORMAT csv)") as copy, dump.open("rb") as rows:
                while chunk := rows.read(CHUNK):
                    copy.write(chunk)
            for (definition,) in indexes:
                unique, method = "UNIQUE" * definition.startswith("CREATE UNIQUE"), definition.partition(" USING ")[2]
                cursor.execute(f"CREATE {unique} INDEX ON bare_{table} USING {method}")
            seconds += time.perf_counter() - start
        transaction.set_rollback(True)
    print(seconds)


if __name__ == "__main__":
    with ready():
        main()
