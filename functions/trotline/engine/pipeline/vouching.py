"""The last stage: mark the jobs of a page whose placeholders are the spider's own, so that they are filled."""

from trotline.engine.core.context import RunContext
from trotline.engine.fetch.batch import Done
from trotline.engine.http.secret_jobs import Provenance, secrets_of
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import Response
from trotline.engine.pipeline import files


def vouch(context: RunContext, job: Job, response: Response, result: Done) -> Done:
    loaded, provenance = context.loaded, None
    for found in (*result.jobs, *(files.jobs_for(result) if loaded.secret_names else ())):
        if names := secrets_of(found):
            provenance = provenance or Provenance(loaded.scope, job, response, loaded.starts)
            if why := provenance.refusal(found):
                result.cause = result.cause or f"the secret {min(names)} is not sent to {found.label[:200]}: {why}"
            elif found.is_file:
                result.files_with_secrets.add(found.url)
            else:
                found.has_secrets = True
    return result
