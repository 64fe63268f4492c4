"""Ready spiders for job boards, with one schema."""

from trotline.sites.jobs.ashby import Ashby
from trotline.sites.jobs.greenhouse import Greenhouse
from trotline.sites.jobs.jobposting import JobPosting
from trotline.sites.jobs.lever import Lever
from trotline.sites.jobs.posting import Posting
from trotline.sites.jobs.smartrecruiters import SmartRecruiters
from trotline.sites.jobs.workday import Workday

__all__ = ["Ashby", "Greenhouse", "JobPosting", "Lever", "Posting", "SmartRecruiters", "Workday"]
