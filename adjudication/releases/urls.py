from adjudication.releases.exports import run_downloads
from adjudication.releases.exports import views as exports
from adjudication.releases.publishing import urls as publishing

urlpatterns = [*run_downloads.routes, *exports.routes, *publishing.routes]
